#pragma once

#include "iceberg/alteration.h"
#include "sql/table_version.h"

namespace tarn::sql {

// For a statement that attaches to an existing table. Code::kInvalid, naming the difference, unless
// whatever `given` says is true of the table.
void CheckAgrees(const iceberg::TableDefinition& given, const TableVersion& existing);

}  // namespace tarn::sql
