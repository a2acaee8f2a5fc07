#pragma once

namespace duckdb {
class DatabaseInstance;
}

namespace tarn::engine {

// Adds a step between DuckDB's binder and its optimiser. For a statement that changes one of the
// lake's tables, it starts the RowChange, points the target's scan at it, and leaves expressions
// that give the values of a WritePlan::Clause:
//
//   UPDATE, DELETE   the operator's own: the file, the position, and then the values
//   MERGE            each action's
void RegisterWriteBinding(duckdb::DatabaseInstance& database);

}  // namespace tarn::engine
