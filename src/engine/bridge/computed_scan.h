#pragma once

#include <duckdb/function/table_function.hpp>
#include <duckdb/main/query_result.hpp>
#include <memory>
#include <string>

#include "table/computed_table.h"

namespace tarn::engine {

duckdb::TableFunction ComputedScanFunction();
// Adds that scan to the system catalog, where DuckDB looks for it when it copies a plan.
void RegisterComputedScan(duckdb::DatabaseInstance& database);

// `name` is for plans. `entry` is null for a table function.
duckdb::unique_ptr<duckdb::FunctionData> BindComputedScan(
    duckdb::ClientContext& context, std::string name,
    const std::shared_ptr<const table::ComputedTable>& table, duckdb::TableCatalogEntry* entry);

// Every row, with no statement or transaction.
duckdb::unique_ptr<duckdb::QueryResult> ReadAll(duckdb::ClientContext& context,
                                                std::shared_ptr<const table::ComputedTable> table);

}  // namespace tarn::engine
