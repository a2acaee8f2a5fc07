#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/manifest_decoder.h"
#include "storage/object_store.h"

namespace tarn::iceberg {

class ManifestCache;

// Reads one table's manifest lists and manifests from its store. Errors name the file.
// Safe from any thread.
class ManifestReader {
 public:
  // `moved_to` is as in ReadOptions. `cache` may be null.
  ManifestReader(storage::ObjectStore& store, const Metadata& metadata,
                 std::optional<std::string> moved_to = std::nullopt,
                 ManifestCache* cache = nullptr);

  const Metadata& metadata() const { return metadata_; }
  // Where a path that the table records can be read.
  std::string Locate(const std::string& path) const;
  // For something of the sort `kind` that derives from the file which a snapshot added at `path`.
  std::string CacheKey(std::string_view kind, const std::string& path, SnapshotId added_by) const;

  // In the order of the snapshot's list. None if `snapshot` is null.
  std::vector<ManifestFile> AllManifests(const Snapshot* snapshot) const;
  // Those of them that may have live files.
  std::vector<ManifestFile> LiveManifests(const Snapshot* snapshot) const;
  // Visits every entry that passes `filter`, deleted ones too, with all its statistics.
  // It does so on this thread, and decompresses on `threads`.
  void Read(const ManifestFile& manifest, const EntryFilter& filter, const EntryVisitor& visit,
            size_t threads = 1) const;
  // The same entries for each of `manifests`, which are read in parallel.
  std::vector<std::vector<ManifestEntry>> Collect(std::span<const ManifestFile> manifests,
                                                  const EntryFilter& filter) const;
  // Visits live entries in order, on this thread, fetching several manifests at a time.
  void ReadLive(std::span<const ManifestFile> manifests, const EntryVisitor& visit) const;

 private:
  using Bytes = std::shared_ptr<const std::string>;

  std::vector<ManifestFile> ReadList(const Snapshot& snapshot) const;
  ManifestFile Describe(const std::string& path, SnapshotId snapshot_id) const;
  Bytes Fetch(const ManifestFile& manifest) const;
  void Decode(const Bytes& bytes, const ManifestFile& manifest, const EntryFilter& filter,
              const EntryVisitor& visit, size_t threads = 1) const;

  storage::ObjectStore& store_;
  const Metadata& metadata_;
  std::optional<std::string> moved_to_;
  ManifestCache* cache_;
};

}  // namespace tarn::iceberg
