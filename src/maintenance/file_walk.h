#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "iceberg/manifest_reader.h"

namespace tarn::maintenance {

// A file is named only by files of later kinds.
enum class FileKind : uint8_t {
  kData,
  kPositionDeletes,
  kEqualityDeletes,
  kManifest,
  kManifestList,
  kStatistics,
  kMetadata,
};

struct TableFile {
  FileKind kind = FileKind::kData;
  std::string url;
  int64_t size_bytes = 0;  // 0 if unknown.
};

using Snapshots = std::span<const std::shared_ptr<const iceberg::Snapshot>>;

// A visit to the files of some snapshots. Each manifest is read once, several at a time, and every
// function is called on the caller's thread.
struct FileWalk {
  // Gets a file before any that names it. It may get a data or delete file more than once.
  std::function<void(TableFile&&)> visit;
  // If set, manifests for which it is true are neither read nor visited.
  std::function<bool(const iceberg::ManifestFile&)> skip;
  // If set, a list or manifest that cannot be read goes here and not to `visit`.
  std::function<void(const std::string& url, const Error&)> unreadable;
  bool removed_files_too = false;  // Those that a manifest records as deleted.
  std::stop_token stop;

  void Run(const iceberg::ManifestReader& reader, Snapshots snapshots) const;
};

// Visits the data or delete files of one manifest, without decoding their statistics.
void ReadFiles(const iceberg::ManifestReader& reader, const iceberg::ManifestFile& manifest,
               bool removed_files_too, const std::function<void(const table::DataFile&)>& visit);

// Sorts the files, and calls `remove` for each, in parallel within a kind. So work that is cut
// short leaves no file that nothing names.
void RemoveInOrder(std::vector<TableFile>& files, size_t threads,
                   const std::function<void(const TableFile&)>& remove);

}  // namespace tarn::maintenance
