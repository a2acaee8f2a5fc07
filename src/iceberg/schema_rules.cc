#include "iceberg/schema_rules.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace tarn::iceberg {
namespace {

using table::Field;
using table::FieldId;
using table::TypeKind;

// Each level takes three levels of JSON, and the table must be readable afterwards.
constexpr int kMaxNesting = 100;

void CheckFields(const std::vector<Field>& fields, std::set<FieldId>& ids, int depth) {
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (depth > kMaxNesting) {
      throw Error(Code::kInvalid, "column \"{}\" is nested over {} deep", field.name, kMaxNesting);
    }
    if (field.id <= FieldId{0} || !ids.insert(field.id).second) {
      throw Error(Code::kInvalid, "column \"{}\" needs a positive id of its own", field.name);
    }
    if (!names.insert(field.name).second) {
      throw Error(Code::kInvalid, "two columns are named \"{}\"; rename one", field.name);
    }
    CheckFields(field.type.children, ids, depth + 1);
  }
}

void CheckPromotion(const Field& before, const Field& after) {
  if (!CanPromote(before.type, after.type)) {
    throw Error(Code::kInvalid, "column \"{}\" cannot change from {} to {}; add a new column",
                after.name, table::ToString(before.type), table::ToString(after.type));
  }
}

void AddFullNames(const std::vector<Field>& fields, const std::string& prefix,
                  std::multimap<std::string, const Field*>& names) {
  for (const Field& field : fields) {
    names.emplace(prefix + field.name, &field);
    if (field.type.nested()) AddFullNames(field.type.children, prefix + field.name + ".", names);
  }
}

void CheckNewField(const Field& field, FieldId last_id) {
  if (field.id <= last_id) {
    throw Error(Code::kInvalid, "the new column \"{}\" has an id that was used before", field.name);
  }
  for (const Field& child : field.type.children) CheckNewField(child, last_id);
}

void CheckSiblings(const std::vector<Field>& before, const std::vector<Field>& after,
                   FieldId last_id) {
  for (const Field& field : after) {
    const auto old = std::ranges::find(before, field.id, &Field::id);
    if (field.required && (old == before.end() || !old->required)) {
      throw Error(Code::kInvalid, "column \"{}\" must be optional: stored rows may lack a value",
                  field.name);
    }
    if (old == before.end()) {
      CheckNewField(field, last_id);
    } else {
      CheckPromotion(*old, field);
      CheckSiblings(old->type.children, field.type.children, last_id);
    }
  }
}

}  // namespace

void CheckSchema(const table::Schema& schema) {
  std::set<FieldId> ids;
  CheckFields(schema.fields, ids, 1);
  for (const FieldId id : schema.identifier_ids) {
    if (!ids.contains(id)) {
      throw Error(Code::kInvalid, "the identifier field {} is no column", static_cast<int32_t>(id));
    }
  }
}

void CheckSpecsFit(const Metadata& metadata) {
  const table::Schema& schema = metadata.schema();
  for (const PartitionField& field : metadata.spec().fields) {
    const Transform::Kind kind = field.transform.kind;
    if (kind == Transform::Kind::kVoid) continue;
    const Field* source = schema.Find(field.source_id);
    if (source == nullptr) {
      throw Error(Code::kInvalid, "partition field \"{}\" has no source column", field.name);
    }
    if (kind != Transform::Kind::kUnknown && !Accepts(field.transform, source->type)) {
      throw Error(Code::kInvalid, "cannot partition by {} of column \"{}\", whose type is {}",
                  ToString(field.transform), source->name, table::ToString(source->type));
    }
  }
  const auto columns = FieldsByFullName(schema);
  for (const PartitionSpec& spec : metadata.specs) {
    for (const PartitionField& field : spec.fields) {
      const auto namesake = columns.find(field.name);
      if (namesake == columns.end() || namesake->second->id == field.source_id ||
          schema.Find(field.source_id) == nullptr) {
        continue;
      }
      throw Error(Code::kInvalid,
                  "\"{}\" would name both a column and {} partition field; choose another name",
                  field.name, spec.id == metadata.default_spec_id ? "a" : "an earlier");
    }
  }
}

bool CanPromote(const table::Type& from, const table::Type& to) {
  return (from.kind == TypeKind::kInt && to.kind == TypeKind::kLong) ||
         (from.kind == TypeKind::kFloat && to.kind == TypeKind::kDouble) ||
         (from.kind == to.kind && from.precision <= to.precision && from.scale == to.scale &&
          from.length == to.length);
}

std::multimap<std::string, const Field*> FieldsByFullName(const table::Schema& schema) {
  std::multimap<std::string, const Field*> names;
  AddFullNames(schema.fields, "", names);
  return names;
}

void CheckEvolution(const Metadata& metadata, const table::Schema& next) {
  CheckSiblings(metadata.schema().fields, next.fields, metadata.last_column_id);
}

void CheckPartitionSources(const Metadata& metadata, const table::Schema& next) {
  for (const PartitionSpec& spec : metadata.specs) {
    for (const PartitionField& field : spec.fields) {
      const Field* before = metadata.FindField(field.source_id);
      const Field* after = next.Find(field.source_id);
      if (before != nullptr && after != nullptr) CheckPromotion(*before, *after);
    }
  }
}

}  // namespace tarn::iceberg
