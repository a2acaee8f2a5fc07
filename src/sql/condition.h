#pragma once

#include <string>

#include "dialect/scope.h"
#include "engine/engine.h"
#include "table/predicate.h"

namespace tarn::sql {

// What a query with `condition` in its WHERE would prune a table of `schema` by. As in Spark, a
// word in double quotes is a string, unless a column has that name.
table::Predicate ToPredicate(engine::Session& session, dialect::Scope& scope, engine::Tables& lake,
                             const std::string& condition, const table::Schema& schema);

}  // namespace tarn::sql
