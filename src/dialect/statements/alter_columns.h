#pragma once

#include "dialect/statements/reader.h"

namespace tarn::dialect {

// Reads an action of ALTER TABLE on columns into `alter`, if one is next.
bool ReadColumnAction(Reader& in, AlterTable& alter);

}  // namespace tarn::dialect
