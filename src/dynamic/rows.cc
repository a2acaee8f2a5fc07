#include "dynamic/rows.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tarn::dynamic {
namespace {

constexpr int64_t kLeastDense = 2;  // Keys. The range of one holds no other.

bool HoldsFloats(const table::Type& type) {
  return type.kind == table::TypeKind::kFloat || type.kind == table::TypeKind::kDouble ||
         std::ranges::any_of(type.children, HoldsFloats, &table::Field::type);
}

}  // namespace

std::string Each(size_t count, const std::function<std::string(size_t)>& item,
                 std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const std::string next = item(i);
    if (!text.empty() && !next.empty()) text += separator;
    text += next;
  }
  return text;
}

std::string Columns(size_t count, size_t first) {
  return Each(count, [&](size_t i) { return Format("r.c{} AS c{}", first + i, i); });
}

std::string UnionAll(const std::vector<std::string>& queries) {
  TARN_CHECK(!queries.empty());
  return Each(
      queries.size(), [&](size_t i) { return Format("FROM ({})", queries[i]); }, " UNION ALL ");
}

std::string BothSides(const Delta& delta) {
  std::vector<std::string> all = delta.plus;
  all.insert(all.end(), delta.minus.begin(), delta.minus.end());
  return UnionAll(all);
}

std::string Weighted(const Delta& delta) {
  std::vector<std::string> sides;
  if (!delta.plus.empty()) sides = {Format("SELECT *, 1 AS w FROM ({})", UnionAll(delta.plus))};
  if (!delta.minus.empty()) {
    sides.push_back(Format("SELECT *, -1 AS w FROM ({})", UnionAll(delta.minus)));
  }
  return UnionAll(sides);
}

std::string Nuance(const std::string& column, const table::Type& type) {
  if (!HoldsFloats(type)) return "";
  return type.nested() ? Format("CAST({} AS VARCHAR)", column)
                       : Format("({0} = 0 AND signbit({0}))", column);
}

Net::Net(Workbench& bench, const Delta& delta, const std::vector<table::Type>& types)
    : width(types.size()) {
  const std::string groups = Each(2 * width, [&](size_t i) {
    const std::string column = Format("r.c{}", i % width);
    return i < width ? column : Nuance(column, types[i - width]);
  });
  table = bench.Keep(
      Format("SELECT {}, sum(r.w)::BIGINT AS w FROM ({}) r GROUP BY {} HAVING sum(r.w) <> 0",
             Columns(width), Weighted(delta), groups));
  const std::vector<int64_t> counts =
      bench.Numbers("SELECT sum(w) FILTER (w > 0), -sum(w) FILTER (w < 0) FROM " + table);
  added = counts[0];
  removed = counts[1];
}

// Few rows come more than once, and the others keep their statistics by not being unnested.
Delta Net::delta() const {
  const auto side = [&](int64_t rows, int sign) -> std::vector<std::string> {
    if (rows == 0) return {};
    return {
        Format("SELECT {0} FROM {1} r WHERE sign(w) = {2} UNION ALL SELECT {0} FROM (SELECT *, "
               "unnest(range(abs(w) - 1)) FROM {1} WHERE w * {2} > 1) r",
               Columns(width), table, sign)};
  };
  return {side(added, 1), side(removed, -1)};
}

Keys::Keys(Workbench& bench, const std::string& rows, std::vector<bool> nested)
    : nested_(std::move(nested)), table_(bench.Keep(rows)) {
  known_ = bench.Numbers(Format(
      "SELECT {} FROM {}",
      Each(nested_.size() + 1,
           [&](size_t i) { return i < nested_.size() ? Format("count(c{})", i) : "count(*)"; }),
      table_));
  count_ = known_.back();
  const std::string bounds = Each(nested_.size(), [&](size_t i) {
    return nested_[i] ? "" : Format("low{0}: min(c{0}), high{0}: max(c{0})", i);
  });
  if (count_ > 0 && !bounds.empty()) {
    bounds_ = bench.KeepValue(Format("SELECT {{{}}} FROM {}", bounds, table_));
  }
}

std::string Keys::InRange(const std::vector<size_t>& places) const {
  std::string where = "true";
  for (size_t i = 0; i < places.size(); ++i) {
    if (nested_[i] || count_ == 0) continue;
    const std::string column = Format("r.c{}", places[i]);
    where += Format(
        " AND ({0} BETWEEN struct_extract({1}, 'low{2}') AND struct_extract({1}, 'high{2}'){3})",
        column, bounds_, i, known_[i] < count_ ? Format(" OR {} IS NULL", column) : "");
  }
  return where;
}

// DuckDB prunes by a join's keys only for `=`, and only if they are plain columns.
std::string Keys::Clauses(const std::vector<size_t>& places, const std::string& also) const {
  std::string on = also.empty() ? "true" : also;
  for (size_t i = 0; i < places.size(); ++i) {
    const bool plain = known_[i] == count_ && !nested_[i];
    on += Format(" AND r.c{} {} k.c{}", places[i], plain ? "=" : "IS NOT DISTINCT FROM", i);
  }
  return Format("ON {} WHERE {}", on, InRange(places));
}

void Keys::WidenIfDense(Workbench& bench, const std::string& groups,
                        const std::vector<size_t>& places) {
  if (count_ < kLeastDense) return;
  widened_ = 2 * count_ >= bench.Numbers(Format("SELECT count(*) FROM ({}) r WHERE {}", groups,
                                                InRange(places)))[0];
}

std::string Keys::Restrict(const std::string& rows, const std::vector<size_t>& places,
                           size_t width) const {
  if (widened_ || (places.empty() && count_ > 0)) {
    return Format("SELECT {} FROM ({}) r WHERE {}", Columns(width), rows, InRange(places));
  }
  return Format("SELECT {} FROM ({}) r SEMI JOIN {} k {}", Columns(width), rows, table_,
                Clauses(places));
}

}  // namespace tarn::dynamic
