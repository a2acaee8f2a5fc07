#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "iceberg/metadata.h"
#include "mirror/definition.h"
#include "mirror/memory_limits.h"
#include "source/table_info.h"
#include "table/schema.h"

namespace tarn::mirror {

inline constexpr std::string_view kInsertedAtColumn = "_tarn_inserted_at";
inline constexpr std::string_view kUpdatedAtColumn = "_tarn_updated_at";
inline constexpr std::string_view kDeletedColumn = "_tarn_deleted";
inline constexpr std::string_view kDeletedAtColumn = "_tarn_deleted_at";

// How and where one copy of a table, and the changes on top of it, are written.
struct Layout {
  table::Schema schema;  // The source's columns, then the mirror's own.
  size_t source_columns = 0;
  OwnColumns own_columns;
  iceberg::PartitionSpec spec;
  std::vector<int> key_columns;
  bool unique_key = false;
  std::string data_folder;
  std::filesystem::path index_folder;
  uint64_t hash_seed = 0;
  Limits limits;
  int32_t format_version = iceberg::kFormatVersion;

  bool has_metadata_columns() const { return own_columns.metadata; }
  bool soft_deletes() const { return own_columns.soft_deletes; }
  const table::Field& inserted_at() const { return schema.fields[source_columns]; }
  const table::Field& deleted() const { return *(schema.fields.end() - 2); }
  const table::Field& deleted_at() const { return schema.fields.back(); }
  std::vector<table::Field> key_fields() const;
};

// The lake's schema for `table`. Every column is optional, since the source may drop a NOT NULL
// without a word. Columns that `existing` has with the same name keep their ids, if their type is
// the same or a wider one.
table::Schema LakeSchema(const source::TableInfo& table, OwnColumns own,
                         const iceberg::Metadata* existing);
void AssignIds(table::Field& field, int32_t& last_id);

// Changes whenever the stored rows or their keys would have another shape.
std::string ShapeOf(const source::TableInfo& table, OwnColumns own);
// Changes with the user's other choices that only a fresh copy puts into effect.
std::string ArrangementOf(const TableSettings& settings, OwnColumns own);

// As iceberg::SpecFor(). A term may name a column as `existing` once did.
iceberg::PartitionSpec PartitioningOf(const TableSettings& settings, const table::Schema& schema,
                                      const iceberg::Metadata* existing, Random& random);

// Why the table cannot be mirrored, with the remedy. Empty if it can.
std::string ProblemOf(const source::TableInfo& table, OwnColumns own);

}  // namespace tarn::mirror
