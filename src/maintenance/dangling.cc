#include "maintenance/dangling.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "base/parallel.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

using Tasks = std::vector<const table::ScanTask*>;

// A Puffin file may hold several vectors.
using DeleteId = std::pair<std::string_view, int64_t>;

DeleteId IdOf(const table::DataFile& file) {
  return {file.path, file.blob ? file.blob->offset : 0};
}

bool AppliesToAny(const table::DeleteFiles::List& list, size_t place, const Tasks& tasks) {
  return std::ranges::any_of(tasks, [&](const table::ScanTask* task) {
    return place >= task->deletes.shared().first &&
           table::MayName(*list[place], task->recorded_path);
  });
}

}  // namespace

std::vector<table::DataFile> FindDangling(const Inventory& inventory,
                                          const Replacement& replacement,
                                          scan::PositionDeletes& deletes, bool thorough) {
  struct Sharers {
    Tasks kept;
    Tasks removed;
  };
  std::set<DeleteId> needed;
  std::map<const table::DeleteFiles::List*, Sharers> lists;
  std::unordered_set<std::string_view> kept_paths;
  for (const table::ScanTask& task : inventory.data()) {
    const bool removed = replacement.removed.contains(&task);
    if (const auto& list = task.deletes.shared().files) {
      Sharers& sharers = lists[list.get()];
      (removed ? sharers.removed : sharers.kept).push_back(&task);
    }
    if (removed) continue;
    kept_paths.insert(storage::SplitOrigin(task.recorded_path).path);
    for (const auto& file : task.deletes.own()) needed.insert(IdOf(*file));
  }

  std::vector<const table::DataFile*> doubtful;
  for (const auto& [list, sharers] : lists) {
    for (size_t place = 0; place < list->size(); ++place) {
      if (!AppliesToAny(*list, place, sharers.kept)) continue;
      if (thorough || AppliesToAny(*list, place, sharers.removed)) {
        doubtful.push_back((*list)[place].get());
      } else {
        needed.insert(IdOf(*(*list)[place]));
      }
    }
  }
  ParallelFor(doubtful.size(), kIoThreads, [&](size_t i) { deletes.NamedBy(*doubtful[i]); });
  for (const table::DataFile* file : doubtful) {
    const auto is_kept = [&](const std::string& path) { return kept_paths.contains(path); };
    if (std::ranges::any_of(deletes.NamedBy(*file), is_kept)) needed.insert(IdOf(*file));
  }
  for (const iceberg::ManifestEntry& entry : inventory.deletes()) {
    if (entry.file.content == table::FileContent::kEqualityDeletes && replacement.added_at &&
        entry.sequence_number > *replacement.added_at) {
      needed.insert(IdOf(entry.file));
    }
  }

  std::vector<table::DataFile> dangling;
  for (const iceberg::ManifestEntry& entry : inventory.deletes()) {
    if (!needed.contains(IdOf(entry.file))) dangling.push_back(entry.file);
  }
  return dangling;
}

}  // namespace tarn::maintenance
