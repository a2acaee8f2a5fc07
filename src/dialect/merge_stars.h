#pragma once

#include <vector>

#include "dialect/table_names.h"

namespace tarn::dialect {

// `UPDATE SET *` and `INSERT *` go by name in Spark, whose source may have further columns, and by
// position in DuckDB. They go by name here if the target is the lake's and the source has all its
// columns. `with` is what comes before the word MERGE, and `edits` has all other changes.
void ExpandMergeStars(const Tokens& tokens, Span with, const std::vector<TableUse>& tables,
                      Scope& scope, Edits& edits);

}  // namespace tarn::dialect
