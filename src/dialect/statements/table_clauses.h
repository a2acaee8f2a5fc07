#pragma once

#include "dialect/statements/reader.h"

namespace tarn::dialect {

// Reads the clauses of CREATE TABLE, in any order, up to its query or its end.
void ReadTableClauses(Reader& in, CreateTable& create);

}  // namespace tarn::dialect
