#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "iceberg/manifest_reader.h"
#include "iceberg/partition_set.h"
#include "iceberg/snapshot_change.h"

namespace tarn::iceberg {

// The files of its parent that an edit's snapshot no longer has: those that it names, and the
// delete files that its vectors replace or whose one data file it removes.
class Removals {
 public:
  // `manifests` are the parent's. Throws Code::kConflict if a file that must be there is not.
  Removals(const SnapshotEdit& edit, const ManifestReader& reader,
           const std::vector<ManifestFile>& manifests);

  bool Touch(const ManifestFile& manifest) const;
  bool Include(const table::DataFile& file) const;

 private:
  // A Puffin file may hold several vectors, each at its own offset.
  using DeleteId = std::pair<std::string, int64_t>;

  static DeleteId IdOf(const table::DataFile& file);
  void FindData(const ManifestReader& reader, const std::vector<ManifestFile>& manifests);
  void FindDeletes(const ManifestReader& reader, std::vector<ManifestFile> manifests);
  [[noreturn]] void ThrowGone(const std::string& path) const;

  const SnapshotEdit& edit_;
  std::set<std::string> data_files_;
  std::set<DeleteId> delete_files_;
  std::set<std::string, std::less<>> losing_deletes_;  // Data files.
  PartitionSet partitions_;                            // Of all those.
  std::set<std::string> manifests_;
};

}  // namespace tarn::iceberg
