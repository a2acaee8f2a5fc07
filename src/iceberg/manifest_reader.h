#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/manifest_decoder.h"
#include "storage/object_store.h"

namespace tarn::iceberg {

// Reads one table's manifest lists and manifests from its store. Errors name the file.
// Safe from any thread.
class ManifestReader {
 public:
  // `moved_to` is as in ReadOptions.
  ManifestReader(storage::ObjectStore& store, const Metadata& metadata,
                 std::optional<std::string> moved_to = std::nullopt);

  // Where a path that the table records can be read.
  std::string Locate(const std::string& path) const;

  // In the order of the snapshot's list. None if `snapshot` is null.
  std::vector<ManifestFile> AllManifests(const Snapshot* snapshot) const;
  // Those of them that may have live files.
  std::vector<ManifestFile> LiveManifests(const Snapshot* snapshot) const;
  // Visits every entry that passes `filter`, deleted ones too, with all its statistics.
  void Read(const ManifestFile& manifest, const EntryFilter& filter,
            const EntryVisitor& visit) const;
  // Visits live entries in order, on this thread, fetching several manifests at a time.
  void ReadLive(std::span<const ManifestFile> manifests, const EntryVisitor& visit) const;

 private:
  ManifestFile Describe(const std::string& path, SnapshotId snapshot_id) const;

  storage::ObjectStore& store_;
  const Metadata& metadata_;
  std::optional<std::string> moved_to_;
};

}  // namespace tarn::iceberg
