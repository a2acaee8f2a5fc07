#pragma once

#include <vector>

#include "table/predicate.h"

namespace tarn::engine {

// What a filter in SQL says that a table can understand.
struct Condition {
  table::Predicate predicate;  // Every row that passes the filter matches it.
  bool exact = false;          // And no other row does.
};

Condition AllOf(std::vector<Condition> parts);
Condition AnyOf(std::vector<Condition> parts);

table::Predicate Both(table::Predicate left, table::Predicate right);
bool Same(const table::Predicate& left, const table::Predicate& right);

}  // namespace tarn::engine
