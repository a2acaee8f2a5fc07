#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "source/patterns.h"
#include "table/schema.h"

namespace tarn::source {

// A point in the source's log. "Complete up to P" means every transaction that commits below P.
enum class Position : uint64_t {};

// The user's choices of how values are stored.
struct TypeOptions {
  table::Type numeric_as{.kind = table::TypeKind::kDecimal, .precision = 38, .scale = 9};
  bool numeric_rounding = false;
  std::map<std::string, table::Type> column_types;  // By "schema.table.column".
  Exclusions excluded;
};

struct Column {
  std::string name;
  table::Type type;  // Nested fields have no ids yet.
  bool key = false;  // Updates and deletes name their row by the key columns.
};

// A table as the source's catalog showed it at one moment. Each source adds its own details.
struct TableInfo {
  virtual ~TableInfo() = default;

  std::string schema;
  std::string table;
  std::string name;  // QualifiedName(schema, table)
  std::vector<Column> columns;
  std::set<std::string> excluded;  // Its other columns, which the user keeps out of the lake.
  bool unique_key = false;         // Otherwise every column is key, and equal rows may repeat.
  std::string problem;  // Why the table cannot be mirrored, and the remedy. Empty if it can.
  std::vector<std::string> notices;
  bool published = false;   // Its changes reach the mirror's log.
  std::string fingerprint;  // For Source::Compare(), now or in a later release.
};
using TableInfoPtr = std::shared_ptr<const TableInfo>;

}  // namespace tarn::source
