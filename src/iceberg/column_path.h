#pragma once

#include <string>
#include <vector>

#include "iceberg/alteration.h"
#include "table/schema.h"

// With FindColumn() and PathOf() of definition_change.h.
namespace tarn::iceberg {

std::string Dotted(const ColumnPath& path);

// The field of that exact name, or else the only one that differs in case alone. Null if none.
const table::Field* FindSibling(const std::vector<table::Field>& fields, const std::string& name);

// The fields from the top level down to the one with that id, or to the one that `path` names.
// Empty if there is none. A path may leave out the `element` or `value` above a struct's field.
using FieldChain = std::vector<const table::Field*>;
FieldChain ChainTo(const table::Schema& schema, table::FieldId id);
FieldChain ChainTo(const table::Schema& schema, const ColumnPath& path);

}  // namespace tarn::iceberg
