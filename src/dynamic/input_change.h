#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "iceberg/table.h"

namespace tarn::dynamic {

using IcebergTable = std::shared_ptr<const iceberg::Table>;

// Whether `now` is the snapshot `base`, or has come from it by compaction alone.
bool HasSameRows(const iceberg::Table& now, std::optional<iceberg::SnapshotId> base);

// From one snapshot of a table to another. A row that was only copied may be on both sides.
struct InputChange {
  std::shared_ptr<const table::Table> before;
  std::shared_ptr<const table::Table> added;  // Null if there are none, as is the next.
  std::shared_ptr<const table::Table> removed;
  int64_t rows = 0;   // Of those two, at most.
  int64_t reach = 0;  // About how many stored rows must be read to get them.
  std::vector<iceberg::SnapshotId> snapshots;  // Whose files it reads.
};

// Absent if `base` has expired. It reads no rows, unless equality deletes have changed.
std::optional<InputChange> FindChange(const IcebergTable& now,
                                      std::optional<iceberg::SnapshotId> base);

}  // namespace tarn::dynamic
