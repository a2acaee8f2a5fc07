#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "iceberg/snapshot.h"
#include "table/computed_table.h"

// For the small results of Tarn's own statements and system tables.
namespace tarn::sql {

// A list or a map among them holds strings.
using Columns = std::vector<std::pair<std::string, table::TypeKind>>;
using Rows = std::vector<table::Row>;

table::Schema MakeSchema(const Columns& columns);  // The columns have the ids 1, 2 and so on.
table::Row MakeRow(std::initializer_list<table::Literal> values);
table::Value MakeItems(const std::vector<std::string>& items);  // A list, or keys and values.

// False only if no row with the `known` values can match `filter`.
bool MayMatch(const table::Predicate& filter, const std::map<table::FieldId, std::string>& known);

table::Literal TextOrNull(const std::string& text);
table::Literal TimeOrNull(Instant time);  // Null for the start of 1970.
table::Literal IdOrNull(std::optional<iceberg::SnapshotId> id);

}  // namespace tarn::sql
