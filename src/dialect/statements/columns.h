#pragma once

#include "dialect/statements/reader.h"

namespace tarn::dialect {

struct Column {
  table::Field field;  // With no name.
  bool primary_key = false;
};

// Reads a column's type, and what may follow that.
Column ReadColumn(Reader& in);
// Reads the expression after DEFAULT.
table::Literal ReadDefault(Reader& in, const table::Type& type);
// Reads the parentheses after a new table's name.
void ReadColumns(Reader& in, iceberg::TableDefinition& definition);

inline constexpr std::string_view kKeyNotice =
    "the primary key becomes the table's identifier fields; it is not enforced";

}  // namespace tarn::dialect
