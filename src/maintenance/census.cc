#include "maintenance/census.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "scan/position_delete_file.h"

namespace tarn::maintenance {

int64_t BytesOf(const table::DataFile& file, int64_t rows) {
  if (file.rows <= 0) return 0;
  return static_cast<int64_t>(table::Int128{file.size_bytes} * std::min(rows, file.rows) /
                              file.rows);
}

Census CensusTaker::Count(const Inventory& inventory) {
  std::map<std::string, Counts> known = std::exchange(shared_, {});
  std::map<std::string, Counts> shared;
  std::vector<std::pair<const table::DataFile*, Counts*>> unread;
  for (const iceberg::ManifestEntry& entry : inventory.deletes()) {
    if (!IsShared(entry.file) || shared.contains(entry.file.path)) continue;
    if (auto node = known.extract(entry.file.path)) {
      shared.insert(std::move(node));
    } else {
      unread.emplace_back(&entry.file, &shared[entry.file.path]);
    }
  }
  ParallelFor(unread.size(), kIoThreads, [&](size_t i) {
    const auto [file, counts] = unread[i];
    for (const auto& [path, rows] : scan::ReadPositionDeleteFile(inventory.table().env(), *file)) {
      (*counts)[path] = static_cast<int64_t>(rows.cardinality());
    }
  });
  shared_ = std::move(shared);

  Census census{.deleted_rows = std::vector<int64_t>(inventory.data().size())};
  for (const iceberg::ManifestEntry& entry : inventory.deletes()) {
    int64_t& stale = census.stale_positions.emplace_back();
    const auto count = [&](const table::ScanTask* task, int64_t rows) {
      if (task == nullptr) {
        stale += rows;
        return;
      }
      int64_t& deleted = census.deleted_rows[task - inventory.data().data()];
      deleted = std::min(deleted + rows, std::max<int64_t>(task->file.rows, 0));
    };
    const table::DataFile& file = entry.file;
    if (file.blob) {
      count(inventory.Find(file.referenced_data_file.value_or("")), file.rows);
    } else if (IsShared(file)) {
      for (const auto& [path, rows] : shared_.at(file.path)) {
        count(inventory.FindDeletedFrom(entry, path), rows);
      }
    } else if (IsPositionFile(file)) {
      count(inventory.FindDeletedFrom(entry, table::OnlyDataFile(file).value_or("")), file.rows);
    }
  }
  return census;
}

}  // namespace tarn::maintenance
