#include "iceberg/column_path.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/definition_change.h"

namespace tarn::iceberg {
namespace {

using table::Field;
using table::TypeKind;

bool Descend(const std::vector<Field>& fields, table::FieldId id, FieldChain& chain) {
  for (const Field& field : fields) {
    chain.push_back(&field);
    if (field.id == id || Descend(field.type.children, id, chain)) return true;
    chain.pop_back();
  }
  return false;
}

}  // namespace

std::string Dotted(const ColumnPath& path) {
  std::string text;
  for (const std::string& part : path) text += (&part == path.data() ? "" : ".") + part;
  return text;
}

const Field* FindSibling(const std::vector<Field>& fields, const std::string& name) {
  const auto exact = std::ranges::find(fields, name, &Field::name);
  if (exact != fields.end()) return &*exact;
  const std::string lower = ToLower(name);
  const auto alike = [&](const Field& field) { return ToLower(field.name) == lower; };
  if (std::ranges::count_if(fields, alike) != 1) return nullptr;
  return &*std::ranges::find_if(fields, alike);
}

FieldChain ChainTo(const table::Schema& schema, table::FieldId id) {
  FieldChain chain;
  Descend(schema.fields, id, chain);
  return chain;
}

FieldChain ChainTo(const table::Schema& schema, const ColumnPath& path) {
  FieldChain chain;
  for (const std::string& name : path) {
    const auto& siblings = chain.empty() ? schema.fields : chain.back()->type.children;
    const Field* field = FindSibling(siblings, name);
    if (field == nullptr && !chain.empty() && chain.back()->type.kind > TypeKind::kStruct &&
        siblings.back().type.kind == TypeKind::kStruct) {
      chain.push_back(&siblings.back());
      field = FindSibling(siblings.back().type.children, name);
    }
    if (field == nullptr) return {};
    chain.push_back(field);
  }
  return chain;
}

const Field& FindColumn(const table::Schema& schema, const ColumnPath& path) {
  const FieldChain chain = ChainTo(schema, path);
  if (chain.empty()) throw Error(Code::kNotFound, "column \"{}\" does not exist", Dotted(path));
  return *chain.back();
}

ColumnPath PathOf(const table::Schema& schema, table::FieldId id) {
  ColumnPath path;
  for (const Field* field : ChainTo(schema, id)) path.push_back(field->name);
  return path;
}

}  // namespace tarn::iceberg
