#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <functional>

#include "engine/bridge/condition.h"

namespace tarn::engine {

// The table's column that a reference stands for, or null.
using ResolveColumn = std::function<const table::Field*(const duckdb::Expression& reference)>;

Condition Translate(duckdb::ClientContext& context, const duckdb::Expression& filter,
                    const ResolveColumn& resolve);

// `filter` on the column `field` as it is at this moment; a top-N filter tightens as the query
// runs. Its optional parts count as if they were enforced.
Condition Translate(duckdb::ClientContext& context, const duckdb::TableFilter& filter,
                    const table::Field& field);

}  // namespace tarn::engine
