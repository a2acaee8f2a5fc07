#include "engine/bridge/row_group_filters.h"

#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/null_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <utility>
#include <vector>

#include "engine/bridge/types.h"

namespace tarn::engine {
namespace {

using duckdb::make_uniq;
using Filter = duckdb::unique_ptr<duckdb::TableFilter>;
using Op = table::Predicate::Op;

Filter Bound(bool lower, duckdb::Value value) {
  using enum duckdb::ExpressionType;
  return make_uniq<duckdb::ConstantFilter>(
      lower ? COMPARE_GREATERTHANOREQUALTO : COMPARE_LESSTHANOREQUALTO, std::move(value));
}

Filter Between(duckdb::Value low, duckdb::Value high) {
  auto both = make_uniq<duckdb::ConjunctionAndFilter>();
  both->child_filters.push_back(Bound(true, std::move(low)));
  both->child_filters.push_back(Bound(false, std::move(high)));
  return both;
}

// It passes at least the values of rows that match. Null passes all.
Filter Loosen(const table::Predicate& filter, const table::Field& field) {
  if (filter.op == Op::kAnd || filter.op == Op::kOr) {
    duckdb::unique_ptr<duckdb::ConjunctionFilter> joined;
    if (filter.op == Op::kAnd) joined = make_uniq<duckdb::ConjunctionAndFilter>();
    if (filter.op == Op::kOr) joined = make_uniq<duckdb::ConjunctionOrFilter>();
    for (const table::Predicate& child : filter.children) {
      Filter part = Loosen(child, field);
      if (!part && filter.op == Op::kOr) return nullptr;
      if (part) joined->child_filters.push_back(std::move(part));
    }
    if (joined->child_filters.empty()) return nullptr;
    return joined;
  }
  if (filter.field != field.id) return nullptr;
  const auto value = [&] { return ToValue(filter.values.front(), field.type); };
  switch (filter.op) {
    case Op::kIsNull:
      return make_uniq<duckdb::IsNullFilter>();
    case Op::kEq:
      return Between(value(), value());
    case Op::kGe:
    case Op::kGt:
      return Bound(true, value());
    case Op::kLe:
    case Op::kLt:
      return Bound(false, value());
    default:
      return nullptr;
  }
}

}  // namespace

Filter PositionsFilter(const roaring::Roaring64Map& wanted) {
  constexpr int64_t kLeastGap = 64 << 10;  // No smaller one is likely to hold a row group.
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const uint64_t next : wanted) {
    const auto position = static_cast<int64_t>(next);
    if (ranges.empty() || position - ranges.back().second > kLeastGap) {
      ranges.emplace_back(position, position);
    }
    ranges.back().second = position;
  }
  auto any = make_uniq<duckdb::ConjunctionOrFilter>();
  for (const auto& [first, last] : ranges) {
    any->child_filters.push_back(
        Between(duckdb::Value::BIGINT(first), duckdb::Value::BIGINT(last)));
  }
  return make_uniq<duckdb::OptionalFilter>(std::move(any));
}

Filter TimeRangeFilter(const table::Predicate& filter, const table::Field& field) {
  using enum table::TypeKind;
  const table::TypeKind kind = field.type.kind;
  if (kind != kDate && kind != kTimestamp && kind != kTimestampTz) return nullptr;
  Filter loose = Loosen(filter, field);
  if (!loose) return nullptr;
  return make_uniq<duckdb::OptionalFilter>(std::move(loose));
}

}  // namespace tarn::engine
