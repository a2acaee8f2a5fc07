#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dialect/types.h"
#include "dialect/writes.h"

// One pass over a statement that turns the spellings of Spark and ClickHouse into DuckDB's. What
// is valid in DuckDB stays as it is, and so does whatever is not understood.
namespace tarn::dialect {

struct RewriteOptions {
  Flavor flavor = Flavor::kDuckDb;
  bool for_lake = false;  // The text is part of a statement on the lake, whatever tables it names.
  bool stored = false;    // The lake's tables are named in full, so shorter names are not theirs.
};

struct Findings {
  std::vector<TableUse> tables;              // But for those of WITH clauses.
  std::optional<PartitionValues> overwrite;  // Set for an INSERT OVERWRITE.
};

// `span` starts a statement, a query or an expression.
Findings Rewrite(const Tokens& tokens, Span span, const RewriteOptions& options, Scope& scope,
                 Edits& edits);

// An expression with no columns, so that text in double quotes is a string, as in Spark.
std::string RewriteConstant(const Tokens& tokens, Span span, Flavor flavor, Scope& scope);
table::Literal EvaluateConstant(const Tokens& tokens, Span span, const table::Type& type,
                                Flavor flavor, Scope& scope);

}  // namespace tarn::dialect
