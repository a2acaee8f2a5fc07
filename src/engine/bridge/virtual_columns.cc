#include "engine/bridge/virtual_columns.h"

namespace tarn::engine {

duckdb::virtual_column_map_t VirtualColumns(const table::Table& table) {
  using duckdb::LogicalType;
  // A real column of the same name wins, and SQL cannot spell an empty name.
  duckdb::virtual_column_map_t columns{
      {duckdb::COLUMN_IDENTIFIER_EMPTY, {"", LogicalType::BOOLEAN}},  // For a scan of no column.
      {kFileColumn, {"_file", LogicalType::VARCHAR}},
      {kPositionColumn, {"_pos", LogicalType::BIGINT}},
      {kSpecIdColumn, {"_spec_id", LogicalType::INTEGER}},
      {kTargetFileColumn, {"", LogicalType::VARCHAR}},
      {kTargetPositionColumn, {"", LogicalType::BIGINT}},
      {kTargetRowIdColumn, {"", LogicalType::BIGINT}},
      {kFileNumberColumn, {"", LogicalType::BIGINT}},
      {kProvenColumn, {"", LogicalType::BOOLEAN}}};
  if (!table.HasLineage()) return columns;
  for (const duckdb::column_t id : {kRowIdColumn, kLastUpdatedColumn}) {
    columns.try_emplace(id, FieldOf(table, id)->name, LogicalType(LogicalType::BIGINT));
  }
  return columns;
}

Role RoleOf(const table::Table& table, duckdb::column_t column) {
  switch (column) {
    case kFileColumn:
      return Role::kPath;
    case kTargetFileColumn:
      return Role::kPathInDeletes;
    case kPositionColumn:
    case kTargetPositionColumn:
      return Role::kPosition;
    case kSpecIdColumn:
      return Role::kSpecId;
    case kRowIdColumn:
    case kTargetRowIdColumn:
    case kLastUpdatedColumn:
      return table.HasLineage() ? Role::kLineage : Role::kNull;
    case kFileNumberColumn:
      return Role::kFileNumber;
    case kProvenColumn:
      return Role::kProven;
    default:
      return duckdb::IsVirtualColumn(column) ? Role::kNull : Role::kStored;
  }
}

const table::Field* FieldOf(const table::Table& table, duckdb::column_t column) {
  const Role role = RoleOf(table, column);
  if (role == Role::kStored) return &table.schema().fields.at(column);
  if (role != Role::kLineage) return nullptr;
  return table::LineageSchema().Find(column == kLastUpdatedColumn ? table::kLastUpdatedId
                                                                  : table::kRowIdId);
}

}  // namespace tarn::engine
