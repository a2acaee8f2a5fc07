#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "table/table.h"

namespace tarn::table {
namespace {

using Op = Predicate::Op;

constexpr FieldId kId{1};
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool Matches(const Predicate& filter, TypeKind kind, const ColumnStats& stats) {
  return MayMatch(filter, {{{kId, "c", {kind}}}},
                  {.rows = stats.values.value_or(2), .stats = {{kId, stats}}});
}

std::string Bytes(double value) { return ToBytes(value, {TypeKind::kDouble}); }

TEST(MayMatchTest, AbsentStatisticsNeverPrune) {
  for (const Op op : {Op::kIsNull, Op::kNotNull, Op::kEq, Op::kNe, Op::kLt, Op::kGe, Op::kIn}) {
    const Predicate filter{op, kId, {1.0}};
    EXPECT_TRUE(Matches(filter, TypeKind::kDouble, {}));
    EXPECT_TRUE(Matches(filter, TypeKind::kDouble, {.values = 2}));
    EXPECT_TRUE(MayMatch(filter, {{{kId, "c", {TypeKind::kDouble}}}}, {}));
  }
}

TEST(MayMatchTest, ACountThatLeavesRowsOutSaysNothingOfThem) {
  const auto matches = [](int64_t rows) {
    return MayMatch({Op::kNotNull, kId}, {{{kId, "c", {TypeKind::kLong}}}},
                    {.rows = rows, .stats = {{kId, {.values = 1, .nulls = 1}}}});
  };
  EXPECT_FALSE(matches(1));
  EXPECT_TRUE(matches(2));
}

TEST(MayMatchTest, WithoutANaNCountAFileMayHoldNaN) {
  ColumnStats stats{.values = 2, .nulls = 0, .lower = Bytes(2), .upper = Bytes(2)};
  for (const Predicate& filter :
       {Predicate{Op::kNe, kId, {2.0}}, {Op::kGt, kId, {9.0}}, {Op::kEq, kId, {kNaN}}}) {
    stats.nans.reset();
    EXPECT_TRUE(Matches(filter, TypeKind::kDouble, stats));
    stats.nans = 0;
    EXPECT_FALSE(Matches(filter, TypeKind::kDouble, stats));
  }
}

TEST(MayMatchTest, IgnoresBoundsThatCannotBeTrusted) {
  const Predicate number{Op::kEq, kId, {5.0}};
  EXPECT_TRUE(Matches(number, TypeKind::kDouble, {.lower = Bytes(kNaN), .upper = Bytes(1)}));
  EXPECT_TRUE(Matches(number, TypeKind::kDouble, {.lower = Bytes(9), .upper = Bytes(1)}));
  EXPECT_TRUE(Matches(number, TypeKind::kDouble, {.upper = "odd"}));
  const Predicate text{Op::kEq, kId, {std::string(16, 'z')}};
  EXPECT_FALSE(Matches(text, TypeKind::kString, {.upper = "a"}));
  EXPECT_TRUE(Matches(text, TypeKind::kString, {.upper = "a\xE2"}));
  EXPECT_TRUE(Matches(text, TypeKind::kUuid, {.upper = std::string(16, 'a')}));
}

TEST(MayMatchTest, UsesStatisticsInsideStructsButNotInsideLists) {
  const auto matches = [](TypeKind parent, Op op) {
    const Schema schema{
        {{FieldId{2}, "p", {.kind = parent, .children = {{kId, "c", {TypeKind::kDouble}}}}}}};
    return MayMatch({op, kId, {1.0}}, schema, {.stats = {{kId, {.nulls = 0, .lower = Bytes(2)}}}});
  };
  EXPECT_FALSE(matches(TypeKind::kStruct, Op::kEq));
  EXPECT_TRUE(matches(TypeKind::kStruct, Op::kIsNull));
  EXPECT_TRUE(matches(TypeKind::kList, Op::kEq));
}

using Value = std::optional<double>;

bool Holds(const Predicate& filter, Value row) {
  const auto holds = [row](const Predicate& child) { return Holds(child, row); };
  if (filter.op == Op::kTrue || filter.op == Op::kFalse) return filter.op == Op::kTrue;
  if (filter.op == Op::kAnd) return std::ranges::all_of(filter.children, holds);
  if (filter.op == Op::kOr) return std::ranges::any_of(filter.children, holds);
  if (filter.op == Op::kIsNull || !row) return filter.op == Op::kIsNull && !row;
  const auto rank = [](double x) { return std::pair(std::isnan(x), std::isnan(x) ? 0 : x); };
  return filter.op == Op::kNotNull || std::ranges::any_of(filter.values, [&](const Literal& value) {
           const auto order = rank(*row) <=> rank(std::get<double>(value));
           if (order == 0)
             return filter.op != Op::kNe && filter.op != Op::kLt && filter.op != Op::kGt;
           return filter.op == Op::kNe || filter.op == (order < 0 ? Op::kLt : Op::kGt) ||
                  filter.op == (order < 0 ? Op::kLe : Op::kGe);
         });
}

double RandomNumber(std::mt19937& random) {
  constexpr std::array kNumbers = {-kInfinity, -1.0, -0.0, 0.0, 1.0, 2.0, kInfinity, kNaN};
  return kNumbers[random() % kNumbers.size()];
}

Predicate RandomFilter(std::mt19937& random) {
  Predicate filter{static_cast<Op>(random() % (static_cast<int>(Op::kIn) + 1)), kId};
  for (size_t i = filter.op == Op::kIn ? random() % 4 : 1; i > 0; --i)
    filter.values.emplace_back(RandomNumber(random));
  if (filter.op == Op::kAnd || filter.op == Op::kOr)
    filter.children = {RandomFilter(random), RandomFilter(random)};
  return filter;
}

ColumnStats StatsOf(const std::vector<Value>& rows) {
  ColumnStats stats{.values = std::ssize(rows), .nulls = 0, .nans = 0};
  std::vector<double> numbers;
  for (const Value& row : rows) {
    if (row && !std::isnan(*row)) {
      numbers.push_back(*row);
    } else {
      ++*(row ? stats.nans : stats.nulls);
    }
  }
  if (numbers.empty()) return stats;
  stats.lower = Bytes(std::ranges::min(numbers));
  stats.upper = Bytes(std::ranges::max(numbers));
  return stats;
}

TEST(MayMatchTest, NeverLosesARowAndIsExactForOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::vector<Value> rows(1 + random() % 3);
    for (Value& row : rows) row = random() % 5 == 0 ? Value() : RandomNumber(random);
    const Predicate filter = RandomFilter(random);
    const bool any = std::ranges::any_of(rows, [&](Value row) { return Holds(filter, row); });
    ColumnStats stats = StatsOf(rows);
    if (any || rows.size() == 1) {
      ASSERT_EQ(Matches(filter, TypeKind::kDouble, stats), any) << round;
    }
    for (auto* count : {&stats.values, &stats.nulls, &stats.nans}) {
      if (random() % 3 == 0) count->reset();
    }
    if (random() % 3 == 0) (random() % 2 == 0 ? stats.lower : stats.upper).reset();
    ASSERT_TRUE(!any || Matches(filter, TypeKind::kDouble, stats)) << round;
  }
}

}  // namespace
}  // namespace tarn::table
