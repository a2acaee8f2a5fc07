#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/column_path.h"
#include "iceberg/default_value.h"
#include "iceberg/definition_change.h"
#include "iceberg/draft.h"
#include "iceberg/schema_rules.h"

namespace tarn::iceberg {
namespace {

using table::Field;
using table::FieldId;
using table::TypeKind;

constexpr FieldId kLastColumnId{INT32_MAX - 200};  // Those above are for metadata columns.

// A column of a draft, and the fields among which it lies.
struct Column {
  Field& field;
  std::vector<Field>& siblings;
  bool in_struct;  // Not a list's element or a map's value.
  std::string name;
};

Column Find(Draft& draft, const ColumnPath& path) {
  const FieldChain chain = ChainTo(draft.schema, FindColumn(draft.schema, path).id);
  const Field* parent = nullptr;
  for (const Field* field : chain) {
    if (parent != nullptr && parent->type.kind == TypeKind::kMap &&
        field == parent->type.children.data()) {
      throw Error(Code::kInvalid, "the keys of map \"{}\" cannot change; add a new column",
                  parent->name);
    }
    if (field != chain.back()) parent = field;
  }
  // The chain points into the draft, which is not const.
  return {.field = const_cast<Field&>(*chain.back()),
          .siblings =
              parent != nullptr ? const_cast<Field*>(parent)->type.children : draft.schema.fields,
          .in_struct = parent == nullptr || parent->type.kind == TypeKind::kStruct,
          .name = Dotted(path)};
}

void RequireInStruct(const Column& column, std::string_view action) {
  if (column.in_struct) return;
  throw Error(Code::kInvalid, "\"{}\" is what a list or a map holds, so it cannot {}", column.name,
              action);
}

// The fields of the struct that `parent` is, or that its elements or values are.
std::vector<Field>& FieldsOf(Draft& draft, const ColumnPath& parent) {
  if (parent.empty()) return draft.schema.fields;
  table::Type* type = &Find(draft, parent).field.type;
  if (type->kind > TypeKind::kStruct) type = &type->children.back().type;
  if (type->kind != TypeKind::kStruct) {
    throw Error(Code::kInvalid, "column \"{}\" is no struct, so it takes no field", Dotted(parent));
  }
  return type->children;
}

const Field* FindNamesake(const std::vector<Field>& siblings, const std::string& name,
                          FieldId own) {
  const std::string lower = ToLower(name);
  const auto found = std::ranges::find_if(siblings, [&](const Field& field) {
    return field.id != own && ToLower(field.name) == lower;
  });
  return found == siblings.end() ? nullptr : &*found;
}

void CheckNameIsFree(const std::vector<Field>& siblings, const std::string& name, FieldId own) {
  if (name.empty()) throw Error(Code::kInvalid, "a column needs a name");
  if (const Field* other = FindNamesake(siblings, name, own)) {
    throw Error(Code::kExists, "column \"{}\" already exists; choose another name", other->name);
  }
}

void CheckDefault(const Draft& draft, const Field& field, const table::Literal& value) {
  if (table::IsNull(value)) return;
  if (draft.format_version < 3) {
    throw Error(Code::kInvalid,
                "the default of column \"{}\" needs format v3; create the table with "
                "TBLPROPERTIES ('format-version'='3'), or upgrade it with ALTER TABLE ... SET "
                "TBLPROPERTIES ('format-version'='3')",
                field.name);
  }
  DefaultValueToJson(field, value);
}

void CheckNewFields(const Draft& draft, const std::vector<Field>& fields) {
  std::set<std::string> names;
  for (const Field& field : fields) {
    if (field.name.empty()) throw Error(Code::kInvalid, "a column needs a name");
    if (!names.insert(ToLower(field.name)).second) {
      throw Error(Code::kInvalid, "two columns are named \"{}\"; rename one", field.name);
    }
    if (field.type.nested() && field.type.children.empty()) {
      throw Error(Code::kInvalid, "struct \"{}\" needs a field", field.name);
    }
    CheckDefault(draft, field, field.initial_default);
    CheckDefault(draft, field, field.write_default);
    CheckNewFields(draft, field.type.children);
  }
}

bool IsPartitionSource(const Metadata& metadata, FieldId id) {
  return std::ranges::any_of(metadata.specs, [id](const PartitionSpec& spec) {
    return std::ranges::count(spec.fields, id, &PartitionField::source_id) > 0;
  });
}

// Siblings come before their children. A field takes the id of its namesake in `old`, unless
// manifests hold its values in a type that it could not read.
void AssignIds(Draft& draft, std::vector<Field>& fields, const std::vector<Field>& old) {
  std::vector<const Field*> namesakes;
  for (Field& field : fields) {
    const auto found = std::ranges::find(old, field.name, &Field::name);
    const bool kept = found != old.end() && (CanPromote(found->type, field.type) ||
                                             !IsPartitionSource(draft.base, found->id));
    if (!kept) {
      if (draft.last_column_id >= kLastColumnId)
        throw Error(Code::kInvalid, "no column id is left");
      draft.last_column_id = FieldId{static_cast<int32_t>(draft.last_column_id) + 1};
    }
    field.id = kept ? found->id : draft.last_column_id;
    namesakes.push_back(kept ? &*found : nullptr);
  }
  const std::vector<Field> none;
  for (size_t i = 0; i < fields.size(); ++i) {
    table::Type& type = fields[i].type;
    if (type.kind == TypeKind::kMap) type.children.front().required = true;
    AssignIds(draft, type.children, namesakes[i] != nullptr ? namesakes[i]->type.children : none);
  }
}

void Place(std::vector<Field>& siblings, FieldId id, const ColumnPlace& place) {
  const auto at = std::ranges::find(siblings, id, &Field::id);
  Field moved = std::move(*at);
  siblings.erase(at);
  ptrdiff_t index = 0;
  if (place.after) {
    const Field* after = FindSibling(siblings, *place.after);
    if (after == nullptr) {
      throw Error(Code::kNotFound, "there is no other column \"{}\" for \"{}\" to follow",
                  *place.after, moved.name);
    }
    index = after - siblings.data() + 1;
  }
  siblings.insert(siblings.begin() + index, std::move(moved));
}

bool Holds(const Field& field, FieldId id) {
  return field.id == id || std::ranges::any_of(field.type.children, [id](const Field& child) {
           return Holds(child, id);
         });
}

void CheckNoIdentifierIn(const Draft& draft, const Column& column) {
  for (const FieldId id : draft.schema.identifier_ids) {
    if (!Holds(column.field, id)) continue;
    throw Error(Code::kInvalid, "column \"{}\" identifies rows; DROP IDENTIFIER FIELDS {} first",
                column.name, Dotted(PathOf(draft.schema, id)));
  }
}

void CheckUnused(const Draft& draft, const Column& column) {
  CheckNoIdentifierIn(draft, column);
  for (const PartitionField& field : draft.partitioning) {
    if (field.transform.kind != Transform::Kind::kVoid && Holds(column.field, field.source_id)) {
      throw Error(Code::kInvalid,
                  "it is partitioned by column \"{}\"; DROP PARTITION FIELD {} first", column.name,
                  field.name);
    }
  }
  for (const SortField& field : draft.order) {
    if (!Holds(column.field, field.source_id)) continue;
    throw Error(Code::kInvalid,
                "it is sorted by column \"{}\"; use WRITE UNORDERED or WRITE ORDERED BY first",
                column.name);
  }
}

void Promote(Column& column, const table::Type& type) {
  table::Type& own = column.field.type;
  if (table::ToString(own) == table::ToString(type)) return;
  if (own.nested() && own.kind == type.kind) {
    throw Error(Code::kInvalid,
                "column \"{}\" is nested; alter its fields one by one, such as {}.{}", column.name,
                column.name, own.children.back().name);
  }
  if (!CanPromote(own, type)) {
    throw Error(Code::kInvalid,
                "column \"{}\" cannot change from {} to {}: only int, float and a decimal's "
                "precision can widen; add a new column",
                column.name, table::ToString(own), table::ToString(type));
  }
  own = type;
}

FieldId IdentifierId(const table::Schema& schema, const ColumnPath& path) {
  const Field& field = FindColumn(schema, path);
  const TypeKind kind = field.type.kind;
  if (field.type.nested() || kind == TypeKind::kFloat || kind == TypeKind::kDouble) {
    throw Error(Code::kInvalid, "column \"{}\" is of type {}, which cannot identify a row",
                Dotted(path), table::ToString(field.type));
  }
  for (const Field* link : ChainTo(schema, field.id)) {
    if (link->required && link->type.kind <= TypeKind::kStruct) continue;
    throw Error(Code::kInvalid,
                "column \"{}\" cannot identify a row: it must be NOT NULL, and lie only in structs "
                "that are",
                Dotted(path));
  }
  return field.id;
}

}  // namespace

void Alter(Draft& draft, const AddColumn& add) {
  std::vector<Field>& siblings = FieldsOf(draft, add.parent);
  if (add.if_not_exists && FindNamesake(siblings, add.field.name, {}) != nullptr) return;
  CheckNameIsFree(siblings, add.field.name, {});
  std::vector<Field> added{add.field};
  Field& field = added.front();
  if (table::IsNull(field.initial_default)) field.initial_default = field.write_default;
  CheckNewFields(draft, added);
  if (field.required && table::IsNull(field.initial_default)) {
    throw Error(
        Code::kInvalid,
        "stored rows have no value for the new column \"{}\"; leave out NOT NULL, or give it "
        "a DEFAULT",
        field.name);
  }
  AssignIds(draft, added, {});
  siblings.push_back(field);
  if (add.place) Place(siblings, field.id, *add.place);
}

void Alter(Draft& draft, const DropColumn& drop) {
  if (drop.if_exists && ChainTo(draft.schema, drop.column).empty()) return;
  const Column column = Find(draft, drop.column);
  RequireInStruct(column, "be dropped alone");
  CheckUnused(draft, column);
  if (column.siblings.size() == 1) {
    throw Error(Code::kInvalid,
                "\"{}\" is the last column of its table or struct; drop that instead", column.name);
  }
  column.siblings.erase(std::ranges::find(column.siblings, column.field.id, &Field::id));
}

void Alter(Draft& draft, const RenameColumn& rename) {
  const Column column = Find(draft, rename.column);
  RequireInStruct(column, "be renamed");
  CheckNameIsFree(column.siblings, rename.name, column.field.id);
  column.field.name = rename.name;
}

void Alter(Draft& draft, const AlterColumn& alter) {
  Column column = Find(draft, alter.column);
  Field& field = column.field;
  if (alter.type) Promote(column, *alter.type);
  if (alter.required && *alter.required != field.required) {
    if (*alter.required) {
      throw Error(Code::kInvalid,
                  "column \"{}\" cannot become NOT NULL, because stored rows may lack a value; "
                  "copy the rows to a new table",
                  column.name);
    }
    CheckNoIdentifierIn(draft, column);
    field.required = false;
  }
  if (alter.doc) {
    RequireInStruct(column, "have a comment");
    field.doc = *alter.doc;
  }
  if (alter.write_default) {
    RequireInStruct(column, "have a default");
    CheckDefault(draft, field, *alter.write_default);
    field.write_default = *alter.write_default;
  }
  if (alter.place) {
    RequireInStruct(column, "be moved");
    Place(column.siblings, field.id, *alter.place);
  }
}

void Alter(Draft& draft, const ChangeIdentifiers& change) {
  std::set<FieldId> ids;
  if (change.drop)
    ids.insert(draft.schema.identifier_ids.begin(), draft.schema.identifier_ids.end());
  for (const ColumnPath& path : change.columns) {
    if (!change.drop) {
      ids.insert(IdentifierId(draft.schema, path));
    } else if (ids.erase(FindColumn(draft.schema, path).id) == 0) {
      throw Error(Code::kInvalid, "column \"{}\" is no identifier field", Dotted(path));
    }
  }
  draft.schema.identifier_ids.assign(ids.begin(), ids.end());
}

void DefineColumns(Draft& draft, const TableDefinition& definition) {
  if (definition.columns.empty()) throw Error(Code::kInvalid, "a table needs a column");
  CheckNewFields(draft, definition.columns);
  std::vector<Field> fields = definition.columns;
  AssignIds(draft, fields, draft.schema.fields);
  draft.schema = {.fields = std::move(fields)};
  ChangeIdentifiers identifiers;
  for (const std::string& name : definition.identifier_columns)
    identifiers.columns.push_back({name});
  Alter(draft, identifiers);
}

}  // namespace tarn::iceberg
