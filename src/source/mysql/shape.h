#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "source/mysql/column_type.h"
#include "source/table_info.h"

namespace tarn::source::mysql {

struct Name {
  std::string schema;
  std::string table;

  std::string ForSql() const;
  auto operator<=>(const Name& other) const = default;
};

struct ShapeColumn {
  std::string name;
  ColumnType type;
  bool key = false;
  bool auto_increment = false;
  char generated = 0;  // 's' if stored, 'v' if virtual.
  bool excluded = false;
};

// A table at one point of the log. The catalog gives one, and statements lead from one to the next.
struct Shape {
  Name name;  // Empty once it is dropped.
  std::vector<ShapeColumn> columns;
};

struct Table : TableInfo {
  Shape shape;
  std::vector<size_t> places;  // For each of `columns`, its index in the shape.
  bool rounding = false;

  const ColumnType& TypeOf(size_t column) const { return shape.columns[places[column]].type; }
  static const Table& Of(const TableInfo& table) { return dynamic_cast<const Table&>(table); }
};

// The table that the mirror knows as `name`, whatever name its shape has. The fingerprint is the
// shape, as versioned JSON.
std::shared_ptr<Table> MakeTable(const Name& name, Shape shape, const TypeOptions& options);
Shape ShapeOf(const std::string& fingerprint);

bool SameColumn(std::string_view left, std::string_view right);  // Of names, in any case.

}  // namespace tarn::source::mysql
