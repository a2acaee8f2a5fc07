#pragma once

#include <vector>

#include "dialect/cursor.h"
#include "iceberg/alteration.h"

// What a table is partitioned and sorted by.
namespace tarn::dialect {

iceberg::Term ReadTerm(Cursor& in);
iceberg::PartitionTerm ReadPartitionTerm(Cursor& in);  // With its `AS name`, if it has one.

// Spark ranks NULL lowest. DuckDB and ClickHouse put it last in either direction.
enum class Nulls : uint8_t { kLowest, kLast };
iceberg::SortTerm ReadSortTerm(Cursor& in, Nulls nulls);

// Reads ClickHouse's key: one term, or a tuple of them.
std::vector<iceberg::SortTerm> ReadKey(Cursor& in);

}  // namespace tarn::dialect
