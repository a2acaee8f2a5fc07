#include "iceberg/inspect/columns.h"

#include <algorithm>
#include <map>

namespace tarn::iceberg::inspect {
namespace {

using table::Field;
using table::Type;
using table::TypeKind;
using table::Value;

void Renumber(std::vector<Field>& fields, int32_t& last_id) {
  for (Field& field : fields) {
    field.id = table::FieldId{++last_id};
    Renumber(field.type.children, last_id);
  }
}

template <typename T>
Value From(std::optional<T> value) {
  return value ? Value{.literal = table::Literal(std::in_place_type<T>, std::move(*value))}
               : Value{};
}

}  // namespace

Field Column(std::string name, Type type) {
  return {.name = std::move(name), .type = std::move(type)};
}

Type Struct(std::vector<Field> members) {
  return {.kind = TypeKind::kStruct, .children = std::move(members)};
}

Type List(Type element) {
  return {.kind = TypeKind::kList, .children = {Column("element", std::move(element))}};
}

Type Map(Type key, Type value) {
  return {.kind = TypeKind::kMap,
          .children = {{.name = "key", .type = std::move(key), .required = true},
                       Column("value", std::move(value))}};
}

table::Schema Numbered(std::vector<Field> columns) {
  int32_t last_id = 0;
  Renumber(columns, last_id);
  return {.fields = std::move(columns)};
}

Value Number(std::optional<int64_t> number) { return From(number); }
Value Number(std::optional<SnapshotId> id) {
  return id ? Number(static_cast<int64_t>(*id)) : Value{};
}
Value Text(std::optional<std::string> text) { return From(std::move(text)); }
Value Flag(std::optional<bool> flag) { return From(flag); }
Value Items(std::vector<Value> items) { return {.items = std::move(items)}; }

Value Time(std::optional<int64_t> timestamp_ms) {
  int64_t micros = 0;
  if (!timestamp_ms || __builtin_mul_overflow(*timestamp_ms, 1000, &micros)) return {};
  return Number(micros);
}

PartitionColumn::PartitionColumn(const Metadata& metadata) : metadata_(metadata) {
  std::vector<PartitionSpec> specs = metadata.specs;
  std::ranges::sort(specs, {}, &PartitionSpec::id);
  std::map<table::FieldId, Field> by_id;
  for (const PartitionSpec& spec : specs) {
    const table::Schema types = metadata.PartitionSchema(spec);
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      const PartitionField& field = spec.fields[i];
      if (metadata.schema().Find(field.source_id) == nullptr) continue;
      // A field has its latest name. Format v1 drops one by making it void, which has another type.
      Field& member = by_id.try_emplace(field.id, types.fields[i]).first->second;
      member.name = field.name;
      if (field.transform.kind != Transform::Kind::kVoid) member.type = types.fields[i].type;
    }
  }
  for (auto& [id, member] : by_id) members_.push_back(std::move(member));
}

void PartitionColumn::AddColumn(std::vector<Field>& columns) const {
  if (!empty()) columns.push_back(Column("partition", Struct(members_)));
}

void PartitionColumn::AddValue(const table::DataFile& file, table::Row& row) const {
  if (empty()) return;
  std::vector<Value> values;
  for (const auto& value : Key(file)) values.push_back({value.value_or(table::Literal())});
  row.push_back(Items(std::move(values)));
}

std::vector<std::optional<table::Literal>> PartitionColumn::Key(const table::DataFile& file) const {
  const std::vector<PartitionField>& fields = metadata_.SpecById(file.spec_id).fields;
  std::vector<std::optional<table::Literal>> key(members_.size());
  for (size_t i = 0; i < members_.size(); ++i) {
    const auto field = std::ranges::find(fields, members_[i].id, &PartitionField::id);
    if (field == fields.end()) continue;
    const bool is_void = field->transform.kind == Transform::Kind::kVoid;
    key[i] = is_void ? table::Literal() : file.partition.at(field - fields.begin());
  }
  return key;
}

}  // namespace tarn::iceberg::inspect
