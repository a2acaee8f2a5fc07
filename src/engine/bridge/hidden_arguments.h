#pragma once

#include <string>

namespace duckdb {
class SQLStatement;
}

namespace tarn::engine {

// DuckDB names a column that has no alias by printing its expression, subqueries included, and
// prints temporary views and macros likewise. After this, the arguments of each call of `function`
// keep their values but print as `***`, except for a first one that has no name.
void HideArguments(const std::string& function, duckdb::SQLStatement& parsed);

}  // namespace tarn::engine
