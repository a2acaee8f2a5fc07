#include "source/mysql/shape.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "source/mysql/connection.h"

namespace tarn::source::mysql {

NLOHMANN_JSON_SERIALIZE_ENUM(Family,
                             {{Family::kUnknown, "unknown"},   {Family::kInteger, "integer"},
                              {Family::kBit, "bit"},           {Family::kYear, "year"},
                              {Family::kDecimal, "decimal"},   {Family::kFloat, "float"},
                              {Family::kDouble, "double"},     {Family::kDate, "date"},
                              {Family::kDateTime, "datetime"}, {Family::kTimestamp, "timestamp"},
                              {Family::kTime, "time"},         {Family::kChar, "char"},
                              {Family::kVarChar, "varchar"},   {Family::kText, "text"},
                              {Family::kBinary, "binary"},     {Family::kVarBinary, "varbinary"},
                              {Family::kBlob, "blob"},         {Family::kEnum, "enum"},
                              {Family::kSet, "set"},           {Family::kJson, "json"},
                              {Family::kGeometry, "geometry"}, {Family::kVector, "vector"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnType, family, size, scale, is_unsigned, labels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeColumn, name, type, key, auto_increment, generated,
                                   excluded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Name, schema, table)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, name, columns)

namespace {

constexpr int kVersion = 1;

void AddColumn(size_t place, const TypeOptions& options, Table& table) {
  const ShapeColumn& column = table.shape.columns[place];
  const auto refuse = [&](const std::string& problem) {
    if (table.problem.empty()) table.problem = problem;
  };
  if (column.excluded) {
    table.excluded.insert(column.name);
    if (!column.key) return;
    return refuse(Format("its column {} is excluded, but is part of its key, which changes go by",
                         column.name));
  }
  if (column.generated == 'v') {
    return table.notices.push_back(
        Format("column {} is left out, because it is a virtual generated column", column.name));
  }
  if (column.type.family == Family::kUnknown) {
    refuse(Format("its column {} has a type that Tarn does not know; exclude it", column.name));
  }
  std::optional<table::Type> wanted;
  const auto found = options.column_types.find(table.name + '.' + column.name);
  if (found != options.column_types.end()) wanted = found->second;
  table::Type stored;
  try {
    stored = StoredType(column.type, wanted);
  } catch (const Error& error) {
    refuse(Format("column_types names its column {}, but {}", column.name, error.what()));
  }
  table.columns.push_back({column.name, stored, column.key || !table.unique_key});
  table.places.push_back(place);
}

}  // namespace

std::string Name::ForSql() const { return QuoteName(schema) + '.' + QuoteName(table); }

std::shared_ptr<Table> MakeTable(const Name& name, Shape shape, const TypeOptions& options) {
  auto table = std::make_shared<Table>();
  table->schema = name.schema;
  table->table = name.table;
  table->name = QualifiedName(name.schema, name.table);
  table->published = true;
  table->rounding = options.numeric_rounding;
  table->unique_key = std::ranges::any_of(shape.columns, &ShapeColumn::key);
  const std::set<std::string> excluded = options.excluded.Of(name.schema, name.table);
  for (ShapeColumn& column : shape.columns) {
    column.excluded = std::ranges::any_of(
        excluded, [&](const std::string& other) { return SameColumn(column.name, other); });
  }
  table->shape = std::move(shape);
  for (size_t i = 0; i < table->shape.columns.size(); ++i) AddColumn(i, options, *table);
  if (table->columns.empty()) table->problem = "it has no columns to mirror";
  nlohmann::json print = table->shape;
  print["version"] = kVersion;
  table->fingerprint = print.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return table;
}

Shape ShapeOf(const std::string& fingerprint) {
  return nlohmann::json::parse(fingerprint).get<Shape>();
}

bool SameColumn(std::string_view left, std::string_view right) {
  return left.size() == right.size() && ToLower(left) == ToLower(right);
}

}  // namespace tarn::source::mysql
