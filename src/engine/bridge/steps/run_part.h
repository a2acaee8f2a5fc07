#pragma once

namespace duckdb {
class DatabaseInstance;
}

namespace tarn::engine {

void RegisterPlanParts(duckdb::DatabaseInstance& database);  // The function that PartSql() calls.

}  // namespace tarn::engine
