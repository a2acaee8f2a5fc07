#pragma once

#include <duckdb/common/types/value.hpp>
#include <optional>

#include "table/literal.h"
#include "table/schema.h"

namespace tarn::engine {

duckdb::LogicalType ToDuckDb(const table::Type& type);
// The type that stores what a cast from `type` gives. Its fields have no ids. `column` is for the
// message if there is none.
table::Type FromDuckDb(const duckdb::LogicalType& type, const std::string& column);
duckdb::Value ToValue(const table::Literal& literal, const table::Type& type);
// Absent unless `value` has exactly that type, and is neither NULL, nested nor an infinite time.
std::optional<table::Literal> ToLiteral(const duckdb::Value& value, const table::Type& type);

}  // namespace tarn::engine
