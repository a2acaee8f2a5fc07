#pragma once

#include <duckdb/planner/logical_operator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <functional>

namespace tarn::engine {

using Terms = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

// DuckDB leaves a filter above a projection if it might fail, as a cast may. It can prune all the
// same, since that evaluates it on no row. This gives `visit` such filters in terms of each scan
// below them: no row of the scan matters unless it passes. They may name other tables' columns.
void FindDistantFilters(duckdb::LogicalOperator& plan,
                        const std::function<void(duckdb::LogicalGet&, const Terms&)>& visit);

}  // namespace tarn::engine
