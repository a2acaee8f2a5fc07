#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "iceberg/manifest_encoder.h"
#include "iceberg/metadata.h"
#include "storage/env.h"

namespace tarn::iceberg {

// Writes the manifests and the manifest list of one attempt at a snapshot. Small files are held
// back and then sent together, so that a usual commit waits for one round trip.
class SnapshotWriter {
 public:
  // `snapshot` has its ids and its sequence number. Each file's URL joins `written` beforehand.
  SnapshotWriter(const storage::Env& env, const Metadata& metadata, Snapshot& snapshot,
                 std::vector<std::string>& written);

  // A new manifest starts when the spec or the kind of content changes, or the last is full.
  void Add(const ManifestEntry& entry);
  // Lists a manifest of the parent's. It has its counts.
  void Keep(ManifestFile manifest);
  // Gives the snapshot its manifest list and, from v3 on, its row ids. Every file is durable.
  void Finish();

 private:
  void AssignRowIds(std::vector<ManifestFile>& manifests);
  void EndManifest();
  void Put(const std::string& url, std::string bytes);
  void Flush();

  const storage::Env& env_;
  const Metadata& metadata_;
  Snapshot& snapshot_;
  std::vector<std::string>& written_;
  std::string uuid_;
  int64_t target_bytes_;
  std::optional<ManifestEncoder> encoder_;
  std::pair<bool, int32_t> open_kind_;  // Deletes or not, and the spec.
  std::vector<ManifestFile> created_;
  std::vector<ManifestFile> kept_;
  std::vector<std::pair<std::string, std::string>> pending_;  // URLs and bytes.
  size_t pending_bytes_ = 0;
};

}  // namespace tarn::iceberg
