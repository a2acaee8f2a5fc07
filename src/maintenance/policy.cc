#include "maintenance/policy.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "iceberg/manifest_merge.h"
#include "iceberg/partition_set.h"

namespace tarn::maintenance {
namespace {

constexpr int64_t kSmallFileBytes = 32 << 20;
constexpr int64_t kWornPercent = 20;
constexpr int64_t kMaxEqualityFiles = 50;

// A merge takes the smallest files, up to the last that is `growth` times smaller than those before
// it together. So a byte's file grows that much with each rewrite.
struct Tiers {
  int64_t min_files = 0;
  int64_t growth = 0;
  int64_t floor_bytes = 0;  // Smaller files count as this large, since a rewrite costs no less.
};

Tiers TiersFor(Pace pace, int64_t floor_bytes) {
  return pace == Pace::kBusy ? Tiers{10, 6, floor_bytes} : Tiers{5, 1, floor_bytes};
}

// Leaves in `items` those to merge.
template <typename Item>
void KeepLowestTier(std::vector<Item>& items, const Tiers& tiers, const auto& bytes_of) {
  std::ranges::stable_sort(items, {}, bytes_of);
  int64_t count = 0;
  int64_t sum = 0;
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    const int64_t bytes = std::max(bytes_of(items[i]), tiers.floor_bytes);
    if (bytes * tiers.growth <= sum) count = i + 1;
    sum += bytes;
  }
  items.resize(count >= tiers.min_files ? count : 0);
}

using Tasks = std::vector<const table::ScanTask*>;

// Only a scan could tell which rows equality deletes remove, so they are taken to be spread evenly.
bool IsWorn(const table::ScanTask& task, int64_t deleted_rows, int64_t partition_rows) {
  int64_t equality_files = 0;
  for (const auto& file : task.deletes.own()) {
    if (file->content != table::FileContent::kEqualityDeletes) continue;
    ++equality_files;
    deleted_rows += static_cast<int64_t>(table::Int128{file->rows} * task.file.rows /
                                         std::max<int64_t>(partition_rows, 1));
  }
  return equality_files >= kMaxEqualityFiles ||
         (deleted_rows > 0 && deleted_rows * 100 >= task.file.rows * kWornPercent);
}

class DataPlanner {
 public:
  DataPlanner(const Inventory& inventory, const Census& census, Pace pace)
      : inventory_(inventory), census_(census), pace_(pace) {}

  DataPlan Plan() {
    std::map<std::string, Tasks> partitions;
    for (const table::ScanTask& task : inventory_.data()) {
      partitions[iceberg::PartitionKey(task.file)].push_back(&task);
    }
    for (const auto& [key, tasks] : partitions) PlanPartition(tasks);
    std::ranges::move(large_, std::back_inserter(plan_.groups));
    return std::move(plan_);
  }

 private:
  int64_t DeletedRows(const table::ScanTask* task) const {
    return census_.deleted_rows[task - inventory_.data().data()];
  }
  int64_t LiveBytes(const table::ScanTask* task) const {
    return task->file.size_bytes - BytesOf(task->file, DeletedRows(task));
  }

  void PlanPartition(const Tasks& tasks) {
    int64_t rows = 0;
    for (const table::ScanTask* task : tasks) rows += task->file.rows;
    Tasks small;
    Tasks worn_small;
    Tasks worn_large;
    for (const table::ScanTask* task : tasks) {
      const bool is_small = IsSmall(task->file, sizes_);
      if (is_small) small.push_back(task);
      if (IsWorn(*task, DeletedRows(task), rows))
        (is_small ? worn_small : worn_large).push_back(task);
    }
    KeepLowestTier(small, TiersFor(pace_, 256 << 10),
                   [this](const table::ScanTask* task) { return LiveBytes(task); });
    plan_.small_files += std::ssize(small);
    std::ranges::sort(small);
    Tasks merged;
    std::ranges::set_union(small, worn_small, std::back_inserter(merged));
    plan_.worn_files += std::ssize(merged) - std::ssize(small) + std::ssize(worn_large);
    AddGroups(merged, plan_.groups);
    AddGroups(worn_large, large_);
  }

  // Each makes about one file, so that no step is long.
  void AddGroups(const Tasks& tasks, std::vector<Group>& groups) {
    int64_t room = 0;
    for (const table::ScanTask* task : tasks) {
      if (room <= 0) {
        groups.push_back({.spec_id = task->file.spec_id});
        room = std::max<int64_t>(sizes_.min_bytes, 1);
      }
      groups.back().tasks.push_back(task);
      room -= LiveBytes(task);
      plan_.deleted_bytes += task->file.size_bytes - LiveBytes(task);
    }
  }

  const Inventory& inventory_;
  const Census& census_;
  const Pace pace_;
  const FileSizes sizes_ = DataFileSizes(inventory_.metadata());
  DataPlan plan_;
  std::vector<Group> large_;
};

}  // namespace

FileSizes DataFileSizes(const iceberg::Metadata& metadata) {
  return FileSizes::Around(metadata.IntProperty("write.target-file-size-bytes", 512 << 20));
}

int64_t DeleteFileBytes(const iceberg::Metadata& metadata) {
  return metadata.IntProperty("write.delete.target-file-size-bytes", 64 << 20);
}

bool IsSmall(const table::DataFile& file, const FileSizes& sizes) {
  return file.size_bytes < std::min(sizes.target_bytes / 4, kSmallFileBytes);
}

DataPlan PlanData(const Inventory& inventory, const Census& census, Pace pace) {
  return DataPlanner(inventory, census, pace).Plan();
}

std::vector<DeleteGroup> PlanDeletes(const Inventory& inventory, const Census& census, Pace pace,
                                     const DataPlan& data) {
  std::set<std::string_view> leaving;
  for (const Group& group : data.groups) {
    for (const table::ScanTask* task : group.tasks) leaving.insert(task->recorded_path);
  }
  std::map<std::string_view, int> files_naming;
  for (const iceberg::ManifestEntry& entry : inventory.deletes()) {
    if (const auto path = table::OnlyDataFile(entry.file)) ++files_naming[*path];
  }

  struct Partition {
    DeleteGroup small;
    DeleteGroup stale;
  };
  std::map<std::string, Partition> partitions;
  const int64_t small_bytes = DeleteFileBytes(inventory.metadata()) / 4;
  for (size_t i = 0; i < inventory.deletes().size(); ++i) {
    const iceberg::ManifestEntry& entry = inventory.deletes()[i];
    const std::optional<std::string_view> path = table::OnlyDataFile(entry.file);
    if (!IsPositionFile(entry.file) || (path && leaving.contains(*path))) continue;
    Partition& partition = partitions[iceberg::PartitionKey(entry.file)];
    if (census.stale_positions[i] * 2 > entry.file.rows) partition.stale.push_back(&entry);
    // One that is its data file's only one costs a scan no more than it must.
    if (entry.file.size_bytes < small_bytes && (!path || files_naming[*path] > 1)) {
      partition.small.push_back(&entry);
    }
  }

  std::vector<DeleteGroup> groups;
  for (auto& [key, partition] : partitions) {
    KeepLowestTier(partition.small, TiersFor(pace, 64 << 10),
                   [](const iceberg::ManifestEntry* entry) { return entry->file.size_bytes; });
    std::ranges::sort(partition.small);
    DeleteGroup group;
    std::ranges::set_union(partition.small, partition.stale, std::back_inserter(group));
    if (!group.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<iceberg::ManifestFile> PlanManifests(const iceberg::Metadata& metadata,
                                                 std::vector<iceberg::ManifestFile> manifests,
                                                 Pace pace) {
  std::map<std::pair<bool, int32_t>, std::vector<iceberg::ManifestFile>> kinds;
  for (iceberg::ManifestFile& manifest : manifests) {
    if (manifest.size_bytes >= iceberg::TargetManifestBytes(metadata) / 4) continue;
    kinds[{manifest.deletes, manifest.spec_id}].push_back(std::move(manifest));
  }
  Tiers tiers = TiersFor(pace, 32 << 10);
  tiers.min_files *= 2;  // Merging files merges their manifests too, and is due first.
  std::vector<iceberg::ManifestFile> chosen;
  for (auto& [kind, small] : kinds) {
    KeepLowestTier(small, tiers, [](const auto& manifest) { return manifest.size_bytes; });
    std::ranges::move(small, std::back_inserter(chosen));
  }
  return chosen;
}

}  // namespace tarn::maintenance
