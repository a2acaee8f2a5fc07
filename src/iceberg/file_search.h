#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "iceberg/manifest_reader.h"
#include "iceberg/partition_set.h"

namespace tarn::iceberg {

struct FoundFiles {
  std::map<std::string, ManifestEntry> entries;  // By path.
  std::set<std::string> manifests;               // The paths of those that hold them.
};

// The live data files among `manifests` that have one of `paths`. A manifest that cannot hold the
// partitions `likely` is read only if a file is not found in the others.
FoundFiles FindDataFiles(const ManifestReader& reader, const std::vector<ManifestFile>& manifests,
                         const std::set<std::string>& paths, const PartitionSet& likely);

}  // namespace tarn::iceberg
