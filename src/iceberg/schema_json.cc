#include "iceberg/schema_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_integer.h"
#include "iceberg/default_value.h"
#include "iceberg/json_reader.h"
#include "iceberg/json_text.h"
#include "iceberg/json_tree.h"

namespace tarn::iceberg {
namespace {

using Json = nlohmann::json;
using table::Field;
using table::FieldId;
using table::Type;
using table::TypeKind;

std::string TypeToJson(const Type& type);

std::string FieldsToJson(const std::vector<Field>& fields) {
  return JsonArray(fields, [](const Field& field) {
    JsonObject json;
    json.Number("id", field.id).Text("name", field.name).Boolean("required", field.required);
    json.Json("type", TypeToJson(field.type));
    if (!field.doc.empty()) json.Text("doc", field.doc);
    if (!table::IsNull(field.initial_default)) {
      json.Json("initial-default", DefaultValueToJson(field, field.initial_default));
    }
    if (!table::IsNull(field.write_default)) {
      json.Json("write-default", DefaultValueToJson(field, field.write_default));
    }
    return json.Finish();
  });
}

void AddChild(JsonObject& json, const std::string& name, const Field& child) {
  json.Number(name + "-id", child.id).Json(name, TypeToJson(child.type));
  if (name != "key") json.Boolean(name + "-required", child.required);
}

std::string TypeToJson(const Type& type) {
  if (!type.nested()) return JsonString(table::ToString(type));
  JsonObject json;
  if (type.kind == TypeKind::kStruct) {
    json.Text("type", "struct").Json("fields", FieldsToJson(type.children));
  } else if (type.kind == TypeKind::kList) {
    AddChild(json.Text("type", "list"), "element", type.children.at(0));
  } else {
    AddChild(json.Text("type", "map"), "key", type.children.at(0));
    AddChild(json, "value", type.children.at(1));
  }
  return json.Finish();
}

std::string IdToJson(FieldId id) { return std::to_string(static_cast<int32_t>(id)); }

// `column` is the name of the struct field that has the type, or holds it.
Type ReadType(const Json& json, const std::string& column);

table::Literal ReadDefault(const Json& member, const char* key, const Field& field) {
  const auto value = member.find(key);
  if (value == member.end() || value->is_null()) return {};
  return ParseDefaultValue(field, value->is_string() ? value->get<std::string>() : value->dump());
}

std::vector<Field> ReadFields(const Json& json) {
  std::vector<Field> fields;
  for (const Json& member : json.at("fields")) {
    Field field{.id = json::ValueAs<FieldId>(member.at("id")),
                .name = member.at("name").get<std::string>()};
    field.type = ReadType(member.at("type"), field.name);
    field.required = member.at("required").get<bool>();
    if (const auto doc = member.find("doc"); doc != member.end() && doc->is_string()) {
      field.doc = doc->get<std::string>();
    }
    field.initial_default = ReadDefault(member, "initial-default", field);
    field.write_default = ReadDefault(member, "write-default", field);
    fields.push_back(std::move(field));
  }
  return fields;
}

Field ReadChild(const Json& json, const std::string& name, const std::string& column) {
  return {.id = json::ValueAs<FieldId>(json.at(name + "-id")),
          .name = name,
          .type = ReadType(json.at(name), column),
          .required = name == "key" || json.at(name + "-required").get<bool>()};
}

Type ReadPrimitive(const std::string& text, const std::string& column) {
  try {
    return table::ParsePrimitiveType(text);
  } catch (const Error& error) {
    throw Error(error.code(), "column \"{}\" has the type {}, which Tarn does not support", column,
                text);
  }
}

Type ReadType(const Json& json, const std::string& column) {
  if (json.is_string()) return ReadPrimitive(json.get<std::string>(), column);
  const auto kind = json.at("type").get<std::string>();
  Type type;
  if (kind == "struct") {
    type = {.kind = TypeKind::kStruct, .children = ReadFields(json)};
  } else if (kind == "list") {
    type.kind = TypeKind::kList;
    type.children.push_back(ReadChild(json, "element", column));
  } else if (kind == "map") {
    type.kind = TypeKind::kMap;
    type.children.push_back(ReadChild(json, "key", column));
    type.children.push_back(ReadChild(json, "value", column));
  } else {
    type = ReadPrimitive(kind, column);
  }
  return type;
}

void CollectInitialDefaults(const std::vector<Field>& fields, SchemaVersion& version) {
  for (const Field& field : fields) {
    if (!table::IsNull(field.initial_default)) {
      version.initial_defaults[field.id] = field.initial_default;
    }
    CollectInitialDefaults(field.type.children, version);
  }
}

table::NameMapping ReadNameMapping(const Json& json) {
  table::NameMapping mapping;
  for (const Json& member : json) {
    table::MappedField field{.names = member.at("names").get<std::vector<std::string>>()};
    if (const auto id = member.find("field-id"); id != member.end() && !id->is_null()) {
      field.id = json::ValueAs<FieldId>(*id);
    }
    if (member.contains("fields")) field.children = ReadNameMapping(member.at("fields"));
    mapping.push_back(std::move(field));
  }
  return mapping;
}

}  // namespace

SchemaVersion ReadSchemaVersion(const Json& json) {
  SchemaVersion version{.id = json::ValueAs<int32_t>(json.value("schema-id", Json(0))),
                        .json = json.dump()};
  version.schema.fields = ReadFields(json);
  if (const auto ids = json.find("identifier-field-ids"); ids != json.end() && !ids->is_null()) {
    version.schema.identifier_ids = json::ValuesAs<FieldId>(*ids);
    std::ranges::sort(version.schema.identifier_ids);  // They are a set.
  }
  CollectInitialDefaults(version.schema.fields, version);
  return version;
}

SchemaVersion MakeSchemaVersion(const table::Schema& schema, int32_t id) {
  SchemaVersion version{.id = id, .schema = schema, .json = SchemaToJson(schema, id)};
  CollectInitialDefaults(schema.fields, version);
  return version;
}

std::string SchemaToJson(const table::Schema& schema, int32_t schema_id) {
  JsonObject json;
  json.Text("type", "struct").Number("schema-id", schema_id);
  if (!schema.identifier_ids.empty()) {
    json.Json("identifier-field-ids", JsonArray(schema.identifier_ids, IdToJson));
  }
  return json.Json("fields", FieldsToJson(schema.fields)).Finish();
}

table::Schema ParseSchema(std::string_view json) {
  table::Schema schema;
  ReadJson(json, [&](const Json& tree) { schema = ReadSchemaVersion(tree).schema; });
  return schema;
}

table::NameMapping ParseNameMapping(std::string_view json) {
  table::NameMapping mapping;
  ReadJson(json, [&](const Json& tree) { mapping = ReadNameMapping(tree); });
  return mapping;
}

std::string NameMappingToJson(const table::NameMapping& mapping) {
  return JsonArray(mapping, [](const table::MappedField& field) {
    JsonObject json;
    if (field.id) json.Number("field-id", *field.id);
    json.Json("names", JsonArray(field.names, JsonString));
    if (!field.children.empty()) json.Json("fields", NameMappingToJson(field.children));
    return json.Finish();
  });
}

}  // namespace tarn::iceberg
