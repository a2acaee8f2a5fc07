#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"
#include "mirror/memory_limits.h"
#include "source/table_info.h"
#include "table/schema.h"

namespace tarn::mirror {

inline constexpr std::string_view kInsertedAtColumn = "_tarn_inserted_at";
inline constexpr std::string_view kUpdatedAtColumn = "_tarn_updated_at";

// How and where one copy of a table, and the changes on top of it, are written.
struct Layout {
  table::Schema schema;  // The source's columns, then perhaps the two metadata columns.
  size_t source_columns = 0;
  std::vector<int> key_columns;
  bool unique_key = false;
  std::string data_folder;
  std::filesystem::path index_folder;
  uint64_t hash_seed = 0;
  Limits limits;
  int32_t format_version = iceberg::kFormatVersion;

  bool has_metadata_columns() const { return schema.fields.size() > source_columns; }
};

// The lake's schema for `table`. Every column is optional, since the source may drop a NOT NULL
// without a word. Columns that `existing` has with the same name and type keep their ids.
table::Schema LakeSchema(const source::TableInfo& table, bool metadata_columns,
                         const iceberg::Metadata* existing);

// Changes whenever the stored rows or their keys would have another shape.
std::string ShapeOf(const source::TableInfo& table, bool metadata_columns);

// Why the table cannot be mirrored, with the remedy. Empty if it can.
std::string ProblemOf(const source::TableInfo& table, bool metadata_columns);

}  // namespace tarn::mirror
