#pragma once

#include <duckdb/planner/table_filter.hpp>
#include <roaring/roaring64map.hh>

#include "table/predicate.h"

// Filters by which the Parquet reader skips row groups. They drop no row of those that it reads.
namespace tarn::engine {

// For the column of positions.
duckdb::unique_ptr<duckdb::TableFilter> PositionsFilter(const roaring::Roaring64Map& wanted);

// The times that `filter` allows in `field`, which DuckDB does not see through functions such as
// year(). Null if it may allow any, or they are no times.
duckdb::unique_ptr<duckdb::TableFilter> TimeRangeFilter(const table::Predicate& filter,
                                                        const table::Field& field);

}  // namespace tarn::engine
