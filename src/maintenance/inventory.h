#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/manifest_cache.h"
#include "iceberg/table.h"
#include "table/scan_task.h"

namespace tarn::maintenance {

// Every live file at the head of a branch.
class Inventory {
 public:
  // Code::kNotFound or kInvalid if `branch` is none. `cache` may be null.
  Inventory(const storage::Env& env, iceberg::MetadataPtr metadata, const std::string& branch,
            std::shared_ptr<iceberg::ManifestCache> cache = nullptr);
  Inventory(const Inventory&) = delete;
  Inventory& operator=(const Inventory&) = delete;

  const iceberg::Table& table() const { return table_; }
  const iceberg::Metadata& metadata() const { return table_.metadata(); }
  const std::vector<iceberg::ManifestFile>& manifests() const { return manifests_; }
  // The oldest first, with no column statistics.
  const std::vector<table::ScanTask>& data() const { return data_; }
  const std::vector<iceberg::ManifestEntry>& deletes() const { return deletes_; }

  // By recorded path. Null if absent.
  const table::ScanTask* Find(std::string_view path) const;
  // The data file whose rows are deleted by the positions that `deletes`, which is no vector, gives
  // for `path`. Null if there is none.
  const table::ScanTask* FindDeletedFrom(const iceberg::ManifestEntry& deletes,
                                         std::string_view path) const;

 private:
  iceberg::Table table_;
  std::vector<iceberg::ManifestFile> manifests_;
  std::vector<table::ScanTask> data_;
  std::vector<iceberg::ManifestEntry> deletes_;
  std::unordered_multimap<std::string_view, const table::ScanTask*> by_path_;  // With no origin.
};

// Position deletes in a file of their own, rather than in a vector.
bool IsPositionFile(const table::DataFile& file);
// Such a file that may name several data files.
bool IsShared(const table::DataFile& file);
bool HasVector(const table::ScanTask& task);

}  // namespace tarn::maintenance
