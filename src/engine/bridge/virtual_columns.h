#pragma once

#include <duckdb/common/table_column.hpp>

#include "table/table.h"

namespace tarn::engine {

inline constexpr duckdb::column_t kFileColumn = (duckdb::column_t{1} << 63U) + 100;
inline constexpr duckdb::column_t kPositionColumn = kFileColumn + 1;
inline constexpr duckdb::column_t kSpecIdColumn = kFileColumn + 2;
inline constexpr duckdb::column_t kRowIdColumn = kFileColumn + 3;
inline constexpr duckdb::column_t kLastUpdatedColumn = kFileColumn + 4;

// The rest have no name in SQL.

// Only the scan of a statement's target emits these, so they mark that scan: the path by which
// deletes name the row's file, the row's position in it, and its `_row_id`, which is NULL in a
// table without lineage.
inline constexpr duckdb::column_t kTargetFileColumn = kFileColumn + 5;
inline constexpr duckdb::column_t kTargetPositionColumn = kFileColumn + 6;
inline constexpr duckdb::column_t kTargetRowIdColumn = kFileColumn + 7;
// With `_pos`, it lets a second scan fetch the other columns of the few rows that LIMIT keeps.
inline constexpr duckdb::column_t kFileNumberColumn = kFileColumn + 8;
// Whether metadata proves that all rows of the file pass the scan's exact filter. Where it does,
// every other column is NULL.
inline constexpr duckdb::column_t kProvenColumn = kFileColumn + 9;

// `_file`, `_pos`, `_spec_id`, lineage if the table has it, and the hidden ones.
duckdb::virtual_column_map_t VirtualColumns(const table::Table& table);

// Where a column's values come from.
enum class Role : uint8_t {
  kStored,
  kLineage,  // Stored, or else inherited.
  kPosition,
  // These have one value in a file.
  kNull,
  kPath,
  kPathInDeletes,
  kSpecId,
  kFileNumber,
  kProven,
};

Role RoleOf(const table::Table& table, duckdb::column_t column);
// Null unless the column is stored or is lineage.
const table::Field* FieldOf(const table::Table& table, duckdb::column_t column);

}  // namespace tarn::engine
