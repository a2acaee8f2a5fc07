#pragma once

#include "engine/engine.h"

namespace duckdb {
class ClientContext;
}

// Each adds to DuckDB's own `system` catalog, and needs an open transaction.
namespace tarn::engine {

// As a view over the function `tarn_<name>`.
void AddSystemView(duckdb::ClientContext& context, const SystemTable& table);
void AddTableFunction(duckdb::ClientContext& context, const TableFunction& function);

}  // namespace tarn::engine
