#pragma once

#include <duckdb/storage/statistics/base_statistics.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "engine/bridge/table_scan.h"

// What DuckDB is told about a scan. It drops tests and narrows types on the strength of bounds and
// of the absence of NULLs, so those are given only where they are certain. Null if nothing is
// known.
namespace tarn::engine {

duckdb::unique_ptr<duckdb::NodeStatistics> RowStatistics(const BoundScan& scan);
duckdb::unique_ptr<duckdb::BaseStatistics> ColumnStatistics(const BoundScan& scan,
                                                            duckdb::column_t column);

}  // namespace tarn::engine
