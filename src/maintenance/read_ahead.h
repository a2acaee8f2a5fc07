#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "dml/workspace.h"
#include "scan/position_deletes.h"
#include "write/batches.h"

namespace tarn::maintenance {

// `task` counts from the first of those that are read.
using RowVisitor =
    std::function<void(size_t task, const write::Batch& rows, std::span<const int64_t> positions)>;

// Visits the live rows of `tasks` in order, on this thread, while others read on within about
// `memory_bytes`.
void ReadInOrder(const dml::Workspace& workspace, std::span<const table::ScanTask* const> tasks,
                 const table::Schema& projection, scan::PositionDeletes& deletes,
                 int64_t memory_bytes, const RowVisitor& visit);

}  // namespace tarn::maintenance
