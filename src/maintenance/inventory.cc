#include "maintenance/inventory.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/partition_set.h"
#include "iceberg/tasks.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

iceberg::ReadOptions AtHead(const iceberg::Metadata& metadata, const std::string& branch,
                            std::shared_ptr<iceberg::ManifestCache> cache) {
  iceberg::ReadOptions options{.current_schema = true, .cache = std::move(cache)};
  if (branch == iceberg::kMainBranch) return options;
  const auto ref = metadata.refs.find(branch);
  if (ref == metadata.refs.end()) {
    throw Error(Code::kNotFound, "the table has no branch \"{}\"; its table `refs` lists them",
                branch);
  }
  if (ref->second.tag) {
    throw Error(Code::kInvalid, "\"{}\" is a tag, which cannot change; name a branch", branch);
  }
  options.snapshot_id = ref->second.snapshot_id;
  return options;
}

}  // namespace

Inventory::Inventory(const storage::Env& env, iceberg::MetadataPtr metadata,
                     const std::string& branch, std::shared_ptr<iceberg::ManifestCache> cache)
    : table_(env, metadata, AtHead(*metadata, branch, std::move(cache))) {
  const iceberg::ManifestReader reader = table_.reader();
  manifests_ = reader.LiveManifests(table_.snapshot());
  std::vector<std::vector<iceberg::ManifestEntry>> read =
      reader.Collect(manifests_, {.only_live = true});
  std::vector<iceberg::ManifestEntry> data;
  for (size_t i = 0; i < read.size(); ++i) {
    std::ranges::move(std::exchange(read[i], {}),
                      std::back_inserter(manifests_[i].deletes ? deletes_ : data));
  }
  std::ranges::stable_sort(data, {}, &iceberg::ManifestEntry::sequence_number);
  data_ = iceberg::MakeTasks(table_, std::move(data), deletes_);
  for (table::ScanTask& task : data_) {
    task.file.stats = {};
    by_path_.emplace(storage::SplitOrigin(task.recorded_path).path, &task);
  }
}

const table::ScanTask* Inventory::Find(std::string_view path) const {
  for (auto [at, end] = by_path_.equal_range(storage::SplitOrigin(path).path); at != end; ++at) {
    if (at->second->recorded_path == path) return at->second;
  }
  return nullptr;
}

const table::ScanTask* Inventory::FindDeletedFrom(const iceberg::ManifestEntry& deletes,
                                                  std::string_view path) const {
  const auto [origin, rest] = storage::SplitOrigin(path);
  for (auto [at, end] = by_path_.equal_range(rest); at != end; ++at) {
    const table::ScanTask& task = *at->second;
    const std::string_view its_origin = storage::SplitOrigin(task.recorded_path).origin;
    const bool in_scope = !IsShared(deletes.file) ||
                          iceberg::PartitionKey(deletes.file) == iceberg::PartitionKey(task.file);
    if ((origin == its_origin || origin.empty() || its_origin.empty()) && in_scope &&
        task.sequence_number <= deletes.sequence_number && !HasVector(task) &&
        table::MayName(deletes.file, task.recorded_path)) {
      return &task;
    }
  }
  return nullptr;
}

bool IsPositionFile(const table::DataFile& file) {
  return file.content == table::FileContent::kPositionDeletes && !file.blob;
}

bool IsShared(const table::DataFile& file) {
  return IsPositionFile(file) && !table::OnlyDataFile(file);
}

bool HasVector(const table::ScanTask& task) {
  return std::ranges::any_of(task.deletes.own(),
                             [](const auto& file) { return file->blob.has_value(); });
}

}  // namespace tarn::maintenance
