#pragma once

#include <memory>
#include <optional>

#include "iceberg/table.h"
#include "table/computed_table.h"

namespace tarn::iceberg {

// The rows that each snapshot after `from`, up to `table`'s own, inserted and deleted: the table's
// columns, then `_change_type`, `_change_ordinal` and `_commit_snapshot_id`. With no `from` it
// starts at the first snapshot. Code::kInvalid if `from` is no ancestor, or history has expired.
// It reads in bounded memory.
std::shared_ptr<const table::ComputedTable> OpenChangelog(std::shared_ptr<const Table> table,
                                                          std::optional<SnapshotId> from);

}  // namespace tarn::iceberg
