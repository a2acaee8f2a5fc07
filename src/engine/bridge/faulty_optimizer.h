#pragma once

#include <duckdb/main/config.hpp>
#include <duckdb/parser/sql_statement.hpp>

namespace tarn::engine {

// DuckDB 1.5.1 turns `row_number() OVER (…) = 1` into an aggregate that fails, or gives wrong rows,
// on the lake's tables. Call it before the database opens: sessions read the list with no lock.
void DisableFaultyOptimizer(duckdb::DBConfig& config);

// Has a SET or RESET of `disabled_optimizers`, which replaces the whole list, keep that one in it.
void KeepFaultyOptimizerOff(duckdb::unique_ptr<duckdb::SQLStatement>& statement);

}  // namespace tarn::engine
