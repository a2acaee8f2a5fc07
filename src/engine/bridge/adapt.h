#pragma once

#include <duckdb/parser/sql_statement.hpp>

#include "engine/engine.h"

namespace tarn::engine {

// Changes a parsed statement where the lake's meaning of it is not DuckDB's. It needs the running
// Statement.
void Adapt(duckdb::ClientContext& context, const EngineOptions& options,
           duckdb::unique_ptr<duckdb::SQLStatement>& parsed);

}  // namespace tarn::engine
