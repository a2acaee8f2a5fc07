#pragma once

namespace duckdb {
class ClientContext;
}

namespace tarn::engine {

// Adds ClickHouse's and Spark's everyday functions to the system catalog. Each is parsed on first
// use, and none takes the place of a function of DuckDB's. Call it once, within a transaction.
void AddMacros(duckdb::ClientContext& context);

}  // namespace tarn::engine
