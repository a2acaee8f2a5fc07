#include "mirror/layout.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/definition_change.h"
#include "iceberg/schema_rules.h"

namespace tarn::mirror {
namespace {

std::vector<table::Field> FieldsOf(OwnColumns own) {
  std::vector<table::Field> fields;
  const auto add = [&](std::string_view name, table::TypeKind kind) {
    fields.push_back({.name = std::string(name), .type = {.kind = kind}});
  };
  if (own.metadata) {
    add(kInsertedAtColumn, table::TypeKind::kTimestampTz);
    add(kUpdatedAtColumn, table::TypeKind::kTimestampTz);
  }
  if (own.soft_deletes) {
    add(kDeletedColumn, table::TypeKind::kBoolean);
    add(kDeletedAtColumn, table::TypeKind::kTimestampTz);
  }
  return fields;
}

}  // namespace

std::vector<table::Field> Layout::key_fields() const {
  std::vector<table::Field> fields;
  fields.reserve(key_columns.size());
  for (const int column : key_columns) fields.push_back(schema.fields[column]);
  return fields;
}

void AssignIds(table::Field& field, int32_t& last_id) {
  field.id = table::FieldId{++last_id};
  for (table::Field& child : field.type.children) AssignIds(child, last_id);
}

table::Schema LakeSchema(const source::TableInfo& table, OwnColumns own,
                         const iceberg::Metadata* existing) {
  table::Schema schema;
  for (const source::Column& column : table.columns) {
    schema.fields.push_back({.name = column.name, .type = column.type});
  }
  std::ranges::copy(FieldsOf(own), std::back_inserter(schema.fields));
  auto last_id = existing == nullptr ? 0 : static_cast<int32_t>(existing->last_column_id);
  for (table::Field& field : schema.fields) {
    const table::Field* old = existing == nullptr ? nullptr : existing->schema().Find(field.name);
    if (old != nullptr && !old->required && ToString(old->type) == ToString(field.type)) {
      field = *old;
    } else if (old != nullptr && !field.type.nested() &&
               iceberg::CanPromote(old->type, field.type)) {
      field.id = old->id;
      field.doc = old->doc;
    } else {
      AssignIds(field, last_id);
    }
  }
  return schema;
}

std::string ShapeOf(const source::TableInfo& table, OwnColumns own) {
  std::string shape = Format("unique={} metadata={}", table.unique_key, own.metadata);
  for (const source::Column& column : table.columns) {
    shape += Format(", {}{}", ToString(column.type), column.key ? " key" : "");
  }
  return shape;
}

std::string ArrangementOf(const TableSettings& settings, OwnColumns own) {
  std::string text = own.soft_deletes ? "soft" : "";
  for (const auto& [term, name] : settings.partitioning) {
    text += Format(", {}({}) {}", ToString(term.transform), term.column.front(), name);
  }
  return text;
}

iceberg::PartitionSpec PartitioningOf(const TableSettings& settings, const table::Schema& schema,
                                      const iceberg::Metadata* existing, Random& random) {
  std::vector<iceberg::PartitionTerm> terms = settings.partitioning;
  for (iceberg::PartitionTerm& field : terms) {
    std::string& name = field.term.column.front();
    for (size_t i = existing ? existing->schemas.size() : 0; i > 0 && !schema.Find(name); --i) {
      const table::Field* old = existing->schemas[i - 1].schema.Find(name);
      if (old != nullptr && schema.Find(old->id) != nullptr) name = schema.Find(old->id)->name;
    }
  }
  try {
    return iceberg::SpecFor(terms, schema, existing, random);
  } catch (const Error& error) {
    throw Error(Code::kInvalid, "its partitioning does not fit: {}", error.what());
  }
}

std::string ProblemOf(const source::TableInfo& table, OwnColumns own) {
  if (!table.problem.empty()) return table.problem;
  for (const table::Field& field : FieldsOf(own)) {
    if (std::ranges::count(table.columns, field.name, &source::Column::name) == 0) continue;
    return Format("it has a column named {}, which Tarn adds itself; set {}", field.name,
                  field.name.starts_with(kDeletedColumn) ? "delete_mode=hard, or exclude it"
                                                         : "metadata_columns=false");
  }
  return "";
}

}  // namespace tarn::mirror
