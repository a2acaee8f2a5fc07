#pragma once

#include <duckdb/function/table_function.hpp>
#include <memory>
#include <optional>
#include <string>

#include "engine/stored_table.h"
#include "storage/env.h"
#include "table/predicate.h"

namespace tarn::engine {

// Virtual columns that only the scan of a statement's target emits, so they mark that scan: the
// path by which deletes name the row's file, the row's position in it, and its `_row_id`, which is
// NULL in a table without lineage.
inline constexpr duckdb::column_t kTargetFileColumn = (duckdb::column_t{1} << 63) + 100;
inline constexpr duckdb::column_t kTargetPositionColumn = kTargetFileColumn + 1;
inline constexpr duckdb::column_t kTargetRowIdColumn = kTargetFileColumn + 2;

// For ORDER BY with LIMIT: the best files come first, so that the rest can be skipped.
struct FileOrder {
  std::optional<size_t> column;  // Absent for the table's own order. Never nested.
  bool descending = false;
};

// One scan in a plan.
struct BoundScan : duckdb::FunctionData {
  BoundScan(const storage::Env& env, std::string name, StoredTable source,
            duckdb::TableCatalogEntry* entry)
      : env(env), source(std::move(source)), name(std::move(name)), entry(entry) {}

  duckdb::unique_ptr<FunctionData> Copy() const override;
  bool Equals(const FunctionData& other) const override;
  // A prepared statement must see the table as each transaction does.
  bool SupportStatementCache() const override { return false; }

  storage::Env env;
  StoredTable source;
  std::string name;                  // For plans.
  duckdb::TableCatalogEntry* entry;  // Null for a table function.
  table::Predicate filter;           // Implied by the static filters on this scan.
  // Whether `filter` is exactly the filters inside this scan and directly above it, together. It
  // is settled after all of DuckDB's own optimisers, and stays false if they are switched off.
  bool exact = false;
  FileOrder order;
};

// The one scan, for tables of every format. A table function may use it with a name and a bind of
// its own.
duckdb::TableFunction TableScanFunction();

// Adds that scan to the system catalog, where DuckDB looks for it when it copies a plan, and the
// optimiser's steps for it.
void RegisterTableScan(duckdb::DatabaseInstance& database);

// `entry`, if any, stands for `source` and outlives the statement.
duckdb::unique_ptr<duckdb::FunctionData> BindTableScan(duckdb::ClientContext& context,
                                                       const storage::Env& env, std::string name,
                                                       StoredTable source,
                                                       duckdb::TableCatalogEntry* entry);

// `_file`, `_pos`, `_spec_id`, lineage if the table has it, and the hidden ones.
duckdb::virtual_column_map_t VirtualColumns(const table::Table& table);

}  // namespace tarn::engine
