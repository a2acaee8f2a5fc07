#include "sql/rows.h"

#include <algorithm>

namespace tarn::sql {

table::Schema MakeSchema(const Columns& columns) {
  table::Schema schema;
  auto last_id = static_cast<int32_t>(columns.size());
  const auto child = [&](const char* name, bool required) {
    return table::Field{.id = table::FieldId{++last_id}, .name = name, .required = required};
  };
  for (int32_t id = 1; const auto& [name, kind] : columns) {
    table::Type type{.kind = kind};
    if (kind == table::TypeKind::kList) type.children = {child("element", false)};
    if (kind == table::TypeKind::kMap) type.children = {child("key", true), child("value", false)};
    schema.fields.push_back({.id = table::FieldId{id++}, .name = name, .type = std::move(type)});
  }
  return schema;
}

table::Row MakeRow(std::initializer_list<table::Literal> values) {
  table::Row row;
  for (const table::Literal& value : values) row.push_back({.literal = value});
  return row;
}

table::Value MakeItems(const std::vector<std::string>& items) {
  table::Row values;
  for (const std::string& item : items) values.push_back({.literal = item});
  return {.items = std::move(values)};
}

bool MayMatch(const table::Predicate& filter, const std::map<table::FieldId, std::string>& known) {
  using enum table::Predicate::Op;
  const auto matches = [&](const table::Predicate& child) { return MayMatch(child, known); };
  if (filter.op == kAnd) return std::ranges::all_of(filter.children, matches);
  if (filter.op == kOr) return std::ranges::any_of(filter.children, matches);
  const auto value = known.find(filter.field);
  if ((filter.op != kEq && filter.op != kIn) || value == known.end()) return true;
  return std::ranges::count(filter.values, table::Literal(value->second)) > 0;
}

table::Literal TextOrNull(const std::string& text) {
  return text.empty() ? table::Literal() : table::Literal(text);
}

table::Literal TimeOrNull(Instant time) {
  return time == Instant() ? table::Literal()
                           : table::Literal(int64_t{time.time_since_epoch().count()});
}

table::Literal IdOrNull(std::optional<iceberg::SnapshotId> id) {
  return id ? table::Literal(static_cast<int64_t>(*id)) : table::Literal();
}

}  // namespace tarn::sql
