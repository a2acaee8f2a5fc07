#pragma once

#include <cstdint>

#include "dialect/cursor.h"
#include "dialect/edits.h"
#include "table/schema.h"

// The names that DuckDB, Spark and ClickHouse have for types.
namespace tarn::dialect {

// Whose meaning a name has where they differ: Spark's in a USING ICEBERG statement, and
// ClickHouse's in one with an ENGINE.
enum class Flavor : uint8_t { kDuckDb, kSpark, kClickHouse };

// The type of a lake table's column. Its fields have no ids.
table::Type ReadType(Cursor& cursor, Flavor flavor);

// Gives the type that starts at `i` DuckDB's spelling, if it has another's. Returns its end, or
// just `i` for a plain type of DuckDB's.
size_t RewriteType(const Tokens& tokens, size_t i, Flavor flavor, Edits& edits);

}  // namespace tarn::dialect
