#pragma once

#include <map>

#include "dialect/cursor.h"
#include "dialect/table_names.h"

// The parts of INSERT and MERGE that DuckDB spells otherwise.
namespace tarn::dialect {

using PartitionValues = std::map<table::FieldId, table::Literal>;

// Reads what lies between an INSERT's table and its query. The values of
// a PARTITION clause, which it returns, become columns of the query.
PartitionValues RewriteInsert(Cursor& in, const TableUse& target, Scope& scope, Edits& edits);

// Gives the rows after the VALUES at `i` the parentheses and commas that they lack. Returns them.
std::vector<Span> RewriteRows(const Tokens& tokens, size_t i, Edits& edits);
// The same for a VALUES in FROM, whose columns are col1, col2 and so on if it has no alias.
void RewriteInlineTable(const Tokens& tokens, size_t i, Edits& edits);

// Takes the name of `target` off the columns of a MERGE's INSERT, in the group at `i`.
void RewriteColumnList(const Tokens& tokens, size_t i, const TableUse& target, Edits& edits);

}  // namespace tarn::dialect
