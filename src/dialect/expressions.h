#pragma once

#include <vector>

#include "dialect/edits.h"
#include "dialect/types.h"

namespace tarn::dialect {

// Respells the expressions of Spark and ClickHouse that DuckDB would refuse. Each method takes the
// index of a token.
class ExpressionRewriter {
 public:
  ExpressionRewriter(const Tokens& tokens, Flavor flavor, Edits& edits)
      : tokens_(tokens), flavor_(flavor), edits_(edits) {}

  void Word(size_t i);
  // `may_be_aliased` is whether a word after it could be an alias, as in a select list.
  void Number(size_t i, bool may_be_aliased);
  void Less(size_t i);  // A "<".

  // DuckDB reads X'ab' as the text "xab", and drops the offset of TIMESTAMP '… 10:00+02'. Those
  // that Word() saw become bytes and instants only on request.
  bool has_disputed_literals() const { return !hex_.empty() || !zoned_.empty(); }
  void ReadLiteralsAsSpark();

 private:
  void Call(size_t i);
  void Array(size_t i);
  void Map(size_t i);
  void Struct(size_t i);
  void MultiIf(size_t i);
  void Braces(size_t i, const std::vector<Span>& items, std::string opening);
  void TypedString(size_t i);
  bool IsScalar(Span span) const;
  bool IsColumnNamedTable(size_t i) const;
  bool NamesObject(size_t i) const;
  bool EndsLowerBound(size_t i) const;

  const Tokens& tokens_;
  Flavor flavor_;
  Edits& edits_;
  std::vector<size_t> hex_;
  std::vector<size_t> zoned_;
};

// Whether the word starts a clause that may follow a select list or a table.
bool StartsClause(const Token& token);

}  // namespace tarn::dialect
