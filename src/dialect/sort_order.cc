#include "dialect/sort_order.h"

#include "base/error.h"
#include "dialect/cursor.h"
#include "dialect/statements/terms.h"

namespace tarn::dialect {

SortOrderText ParseSortOrder(std::string_view text) {
  const Tokens tokens(text);
  tokens.CheckNesting();
  Cursor in(tokens, 0);
  SortOrderText order;
  in.BareList([&] {
    if (!in.Sees({"zorder", "("})) return order.terms.push_back(ReadSortTerm(in, Nulls::kLowest));
    in.Skip();
    in.List([&] { order.z_order.push_back(in.Path("a column")); });
  });
  if (!in.done()) {
    throw Error(Code::kInvalid, "expected ASC, DESC, NULLS or a comma, not {}", in.Peek().text);
  }
  if (order.terms.empty() == order.z_order.empty()) {
    throw Error(Code::kInvalid, "give either columns to sort by or zorder(…) of some, not both");
  }
  return order;
}

}  // namespace tarn::dialect
