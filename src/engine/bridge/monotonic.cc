#include "engine/bridge/monotonic.h"

#include <algorithm>
#include <array>
#include <duckdb/common/enums/date_part_specifier.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <numeric>

namespace tarn::engine {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Value;

constexpr int64_t kHourMicros = 3'600'000'000;
constexpr int64_t kDayMicros = 24 * kHourMicros;
constexpr int64_t kFirstDay = -719'155;  // 0001-01-08, which is AD in every zone.
constexpr int64_t kLastDay = 2'932'896;  // 9999-12-31.
constexpr uint8_t kMaxDigits = 18;

bool IsTime(const LogicalType& type) {
  return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP ||
         type.id() == LogicalTypeId::TIMESTAMP_TZ;
}

bool IsZoned(const LogicalType& type) { return type.id() == LogicalTypeId::TIMESTAMP_TZ; }

// The stored integers of a type among which an end is sought.
struct Domain {
  int64_t first;
  int64_t last;
};

std::optional<Domain> DomainOf(const LogicalType& type) {
  if (type.id() == LogicalTypeId::INTEGER) return Domain{INT32_MIN, INT32_MAX};
  if (type.id() == LogicalTypeId::BIGINT) return Domain{INT64_MIN, INT64_MAX};
  if (type.id() == LogicalTypeId::DATE) return Domain{kFirstDay, kLastDay};
  if (IsTime(type)) return Domain{kFirstDay * kDayMicros, kLastDay * kDayMicros};
  if (type.id() != LogicalTypeId::DECIMAL) return std::nullopt;
  const uint8_t digits = duckdb::DecimalType::GetWidth(type);
  if (digits > kMaxDigits) return std::nullopt;
  int64_t limit = 1;
  for (uint8_t i = 0; i < digits; ++i) limit *= 10;
  return Domain{1 - limit, limit - 1};
}

Value ValueOf(const LogicalType& type, int64_t stored) {
  if (type.id() == LogicalTypeId::DECIMAL) {
    return Value::DECIMAL(stored, duckdb::DecimalType::GetWidth(type),
                          duckdb::DecimalType::GetScale(type));
  }
  Value value = type.InternalType() == duckdb::PhysicalType::INT32
                    ? Value::INTEGER(static_cast<int32_t>(stored))
                    : Value::BIGINT(stored);
  value.Reinterpret(type);
  return value;
}

bool IsPlainUnit(const Expression& unit) {
  using Part = duckdb::DatePartSpecifier;
  if (unit.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return false;
  const Value& name = unit.Cast<duckdb::BoundConstantExpression>().value;
  Part part{};
  return !name.IsNull() && duckdb::TryGetDatePartSpecifier(name.ToString(), part) &&
         std::ranges::count(std::array{Part::YEAR, Part::QUARTER, Part::MONTH, Part::WEEK,
                                       Part::DAY, Part::HOUR, Part::MINUTE, Part::SECOND},
                            part) > 0;
}

bool IsYear(const Expression& call) {
  return call.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION &&
         call.Cast<duckdb::BoundFunctionExpression>().function.name == "year";
}

// A cast's child, or a function's last argument.
template <typename Call>
auto& InputOf(Call& call) {
  return call.GetExpressionClass() == ExpressionClass::BOUND_CAST
             ? call.template Cast<duckdb::BoundCastExpression>().child
             : call.template Cast<duckdb::BoundFunctionExpression>().children.back();
}

bool KeepsOrder(const Expression& call) {
  if (call.GetExpressionClass() == ExpressionClass::BOUND_CAST) {
    const auto& cast = call.Cast<duckdb::BoundCastExpression>();
    const LogicalType& from = cast.child->return_type;
    return !cast.try_cast && ((from.IsNumeric() && call.return_type.IsNumeric()) ||
                              (IsTime(from) && IsTime(call.return_type)));
  }
  if (call.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return false;
  const auto& function = call.Cast<duckdb::BoundFunctionExpression>();
  const std::string& name = function.function.name;
  if (function.children.empty() || !IsTime(InputOf(call)->return_type)) return false;
  return IsYear(call) || ((name == "date_trunc" || name == "datetrunc") &&
                          function.children.size() == 2 && IsPlainUnit(*function.children[0]));
}

// Runs an expression whose one input is column 0.
class Probe {
 public:
  Probe(duckdb::ClientContext& context, duckdb::unique_ptr<Expression> call, LogicalType input)
      : call_(std::move(call)), input_(std::move(input)), executor_(context, *call_) {
    row_.Initialize(context, {input_}, 1);
    row_.SetCardinality(1);
  }

  Value At(int64_t stored) {
    row_.SetValue(0, 0, ValueOf(input_, stored));
    duckdb::Vector result(call_->return_type, 1);
    executor_.ExecuteExpression(row_, result);
    return result.GetValue(0);
  }

 private:
  duckdb::unique_ptr<Expression> call_;
  LogicalType input_;
  duckdb::ExpressionExecutor executor_;
  duckdb::DataChunk row_;
};

Probe ProbeOf(duckdb::ClientContext& context, const Expression& call) {
  const LogicalType& type = InputOf(call)->return_type;
  duckdb::unique_ptr<Expression> copy = call.Copy();
  InputOf(*copy) = duckdb::make_uniq<duckdb::BoundReferenceExpression>(type, 0);
  return {context, std::move(copy), type};
}

// Where, among the inputs, results start to lie beyond a limit.
struct Crossing {
  std::optional<int64_t> first;  // Absent if none in the domain does, or all do.
  bool all = false;
};

Crossing FindCrossing(Probe& probe, Domain domain, const Value& limit, bool or_equal) {
  const auto beyond = [&](int64_t input) {
    return or_equal ? probe.At(input) >= limit : probe.At(input) > limit;
  };
  auto [before, after] = domain;
  const bool all = beyond(before);
  if (!beyond(after) || all) return {.all = all};
  while (before + 1 < after) {
    const int64_t middle = std::midpoint(before, after);
    (beyond(middle) ? after : before) = middle;
  }
  return {.first = after};
}

// How far the session's clocks are moved within three days of `time`. Local times and instants
// that lie closer together than that may be in opposite orders.
int64_t ClockChangeNear(duckdb::ClientContext& context, int64_t time) {
  auto instant = duckdb::make_uniq<duckdb::BoundReferenceExpression>(LogicalType::TIMESTAMP_TZ, 0);
  Probe local(context,
              duckdb::BoundCastExpression::AddCastToType(context, std::move(instant),
                                                         LogicalType::TIMESTAMP),
              LogicalType::TIMESTAMP_TZ);
  std::vector<int64_t> offsets;
  for (int64_t at = time - (3 * kDayMicros); at <= time + (3 * kDayMicros); at += 6 * kHourMicros) {
    offsets.push_back(local.At(at).GetValueUnsafe<int64_t>() - at);
  }
  return std::ranges::max(offsets) - std::ranges::min(offsets);
}

// Absent if there are no such inputs.
std::optional<Interval> Search(duckdb::ClientContext& context, const Expression& call,
                               const Interval& results) {
  const LogicalType& type = InputOf(call)->return_type;
  const Domain domain = DomainOf(type).value_or(Domain{});
  const bool zoned =
      type.id() != LogicalTypeId::DATE && (IsZoned(type) || IsZoned(call.return_type));
  Probe probe = ProbeOf(context, call);
  Interval inputs{.exact = results.exact};
  for (const bool low : {true, false}) {
    const std::optional<Interval::End>& limit = low ? results.low : results.high;
    if (!limit) continue;
    const auto [first, all] = FindCrossing(probe, domain, limit->value, limit->inclusive == low);
    if (first) {
      const int64_t slack = zoned ? 2 * ClockChangeNear(context, *first) : 0;
      (low ? inputs.low : inputs.high) =
          Interval::End{.value = ValueOf(type, low ? *first - slack : *first - 1 + slack)};
      inputs.exact = inputs.exact && slack == 0;
    } else if (IsTime(type)) {
      inputs.exact = false;  // There are times outside the domain.
    } else if (all != low) {
      return std::nullopt;
    }
  }
  return inputs;
}

}  // namespace

const Expression* MonotonicInput(duckdb::ClientContext& context, const Expression& call) {
  if (!KeepsOrder(call)) return nullptr;
  const Expression& input = *InputOf(call);
  if (!DomainOf(input.return_type)) return nullptr;
  Value calendar;
  if ((IsZoned(input.return_type) || IsZoned(call.return_type)) &&
      context.TryGetCurrentSetting("Calendar", calendar) && calendar.ToString() != "gregorian") {
    return nullptr;
  }
  return &input;
}

std::vector<Interval> Invert(duckdb::ClientContext& context, const Expression& call,
                             const Interval& results) {
  Interval inputs;
  try {
    const std::optional<Interval> found = Search(context, call, results);
    if (!found) return {};
    inputs = *found;
  } catch (const duckdb::Exception&) {
    return {{.exact = false}};  // A cast to a narrower type.
  }
  if (!IsYear(call)) return {inputs};
  // An infinite time has no year.
  inputs.exact = inputs.exact && inputs.low && inputs.high;
  const LogicalType& type = InputOf(call)->return_type;
  if (!IsZoned(type)) return {inputs};
  // With a zone, the year 2020 BC is given as 2020.
  const Interval::End common_era{.value = ValueOf(type, kFirstDay * kDayMicros)};
  return {inputs, {.high = common_era, .exact = false}};
}

}  // namespace tarn::engine
