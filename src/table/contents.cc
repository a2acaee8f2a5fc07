#include "table/contents.h"

#include <algorithm>

namespace tarn::table {
namespace {

std::strong_ordering CompareAsSql(const Literal& left, const Literal& right) {
  return left == right ? std::strong_ordering::equal : Compare(left, right);
}

void ReadBounds(const ColumnStats& stats, const Type& type, Contents& contents) {
  // Writers disagree on whether UUIDs compare signed, and Java mixes both orders in one bound.
  if (type.kind == TypeKind::kUuid) return;
  Literal lower = stats.lower ? FromBytes(*stats.lower, type) : Literal();
  Literal upper = stats.upper ? FromBytes(*stats.upper, type) : Literal();
  // Old writers let NaN into a comparison, which may have spoilt the other bound too.
  if (IsNaN(lower) || IsNaN(upper)) return;
  if (!IsNull(lower) && !IsNull(upper) && CompareAsSql(lower, upper) > 0) return;
  contents.lower = std::move(lower);
  contents.upper = std::move(upper);
}

}  // namespace

bool Contents::MayHoldEqual(const Literal& value) const {
  if (IsNaN(value)) return nans;
  return ordinary && (IsNull(lower) || CompareAsSql(lower, value) <= 0) &&
         (IsNull(upper) || CompareAsSql(upper, value) >= 0);
}

bool Contents::MayHoldLess(const Literal& value) const {
  return ordinary && (IsNull(lower) || CompareAsSql(lower, value) < 0);
}

bool Contents::MayHoldGreater(const Literal& value) const {
  if (IsNaN(value)) return false;
  if (nans) return true;
  return ordinary && (IsNull(upper) || CompareAsSql(upper, value) > 0);
}

Contents DescribeContents(const ColumnStats& stats, const Type& type, int64_t rows) {
  const bool floating = type.kind == TypeKind::kFloat || type.kind == TypeKind::kDouble;
  Contents contents{.nulls = stats.nulls != 0, .nans = floating && stats.nans != 0};
  const int64_t values = stats.values.value_or(0);
  // A count that does not cover every row says nothing of the others.
  if (values > 0 && values >= rows) {
    const int64_t nulls = std::max<int64_t>(stats.nulls.value_or(0), 0);
    if (values == nulls) contents.nans = false;
    if (values - nulls == (floating ? stats.nans.value_or(0) : 0)) contents.ordinary = false;
  }
  ReadBounds(stats, type, contents);
  return contents;
}

}  // namespace tarn::table
