#pragma once

#include <memory>

#include "catalog/lake.h"
#include "table/computed_table.h"

namespace tarn::sql {

// `system.iceberg_history`: each committed snapshot of every table and linked table, with
// ClickHouse's columns. `lake` must outlive it.
std::shared_ptr<const table::ComputedTable> IcebergHistory(const catalog::Lake& lake);

}  // namespace tarn::sql
