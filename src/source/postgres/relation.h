#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "source/postgres/types.h"
#include "source/table_info.h"

namespace tarn::source::postgres {

struct Attribute {
  int16_t number = 0;
  Oid type = 0;
  int32_t modifier = -1;
  std::string type_name;
  ValueType value;
};

// A table that holds rows: an ordinary one, or a partition with none below it.
struct Leaf {
  Oid id = 0;
  std::string sql_name;
  Oid file = 0;  // relfilenode
};

// A name and type under which the log may still show a column.
struct Alias {
  int16_t number = 0;
  std::string name;
  Oid type = 0;
  int32_t modifier = -1;

  bool operator==(const Alias& other) const = default;
};

// The catalog is ahead of the stream, so the stream may yet bring rows of a table's earlier forms.
struct Past {
  Position until{};                      // It brings none from here on. 0: it will bring none.
  int16_t last_number = 0;               // Columns up to this number are in all of those forms.
  std::vector<Alias> aliases;            // Those of dropped columns too.
  std::map<int16_t, std::string> fills;  // For later columns, as AttributeRow::missing.
};

struct Relation : TableInfo {
  Oid id = 0;
  std::vector<Attribute> attributes;  // One for each of `columns`.
  std::vector<Leaf> leaves;
  std::map<Oid, std::string> members;  // What the publication must list, with names for SQL.
  bool check_text = false;
  std::vector<Alias> skipped;  // Columns that the log may carry, but that are excluded.
  // By leaf, then by column: AttributeRow::missing, where that is not empty.
  std::map<Oid, std::map<std::string, std::string>> missing;
  Past past;

  bool binary() const {
    return std::ranges::all_of(attributes, [](const auto& one) { return one.value.binary(); });
  }
  static const Relation& Of(const TableInfo& table) { return dynamic_cast<const Relation&>(table); }
};

}  // namespace tarn::source::postgres
