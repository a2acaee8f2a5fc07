#include "engine/bridge/translate.h"

#include <algorithm>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/optimizer/filter_combiner.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>

#include "engine/bridge/monotonic.h"
#include "engine/bridge/types.h"

namespace tarn::engine {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::Value;
using Kind = duckdb::ExpressionType;
using Op = table::Predicate::Op;

// Longer lists cost more to test against every file than they save.
constexpr size_t kMaxValues = 1000;

Condition Always(bool holds) {
  return {.predicate = {.op = holds ? Op::kTrue : Op::kFalse}, .exact = true};
}

Condition Loosely(Condition condition) { return {.predicate = std::move(condition.predicate)}; }

// For a filter that is true when all of its parts are: its parts' conditions for being `truth`.
Condition Conjoin(std::vector<Condition> parts, bool truth) {
  return truth ? AllOf(std::move(parts)) : AnyOf(std::move(parts));
}

std::optional<Op> ToOp(Kind comparison) {
  switch (comparison) {
    case Kind::COMPARE_EQUAL:
      return Op::kEq;
    case Kind::COMPARE_NOTEQUAL:
      return Op::kNe;
    case Kind::COMPARE_LESSTHAN:
      return Op::kLt;
    case Kind::COMPARE_LESSTHANOREQUALTO:
      return Op::kLe;
    case Kind::COMPARE_GREATERTHAN:
      return Op::kGt;
    case Kind::COMPARE_GREATERTHANOREQUALTO:
      return Op::kGe;
    default:
      return std::nullopt;
  }
}

std::vector<Interval> ToIntervals(Op op, const Value& value) {
  const Interval::End end{.value = value,
                          .inclusive = op == Op::kEq || op == Op::kLe || op == Op::kGe};
  if (op == Op::kEq) return {{.low = end, .high = end}};
  if (op == Op::kNe) return {{.high = end}, {.low = end}};
  if (op == Op::kLt || op == Op::kLe) return {{.high = end}};
  return {{.low = end}};
}

Condition Test(const table::Field& field, Op op, const std::vector<Value>& values = {}) {
  Condition test{.predicate = {.op = op, .field = field.id}, .exact = true};
  for (const Value& value : values) {
    auto literal = ToLiteral(value, field.type);
    if (!literal) return {};
    test.predicate.values.push_back(*std::move(literal));
  }
  return field.type.nested() ? Condition() : test;
}

// For an interval whose ends are inclusive.
Condition Within(const table::Field& field, const Interval& interval) {
  const auto& [low, high, exact] = interval;
  std::vector<Condition> parts{{.exact = exact}};
  if (low && high && low->value >= high->value) {
    parts.push_back(low->value > high->value ? Always(false) : Test(field, Op::kEq, {low->value}));
  } else {
    if (low) parts.push_back(Test(field, Op::kGe, {low->value}));
    if (high) parts.push_back(Test(field, Op::kLe, {high->value}));
    if (!low && !high) parts.push_back(Test(field, Op::kNotNull));
  }
  return AllOf(std::move(parts));
}

// A filter is true, false or NULL, so NOT is answered by asking when its operand is false.
class Translator {
 public:
  Translator(duckdb::ClientContext& context, const ResolveColumn& resolve)
      : context_(context), resolve_(resolve) {}

  // The rows for which `filter` is `truth`.
  Condition When(const Expression& filter, bool truth) const {
    if (const table::Field* flag = FieldOf(filter)) {
      return Test(*flag, Op::kEq, {Value::BOOLEAN(truth)});
    }
    switch (filter.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONSTANT: {
        const Value& value = filter.Cast<duckdb::BoundConstantExpression>().value;
        return Always(!value.IsNull() && value.GetValue<bool>() == truth);
      }
      case ExpressionClass::BOUND_CONJUNCTION: {
        std::vector<Condition> parts;
        for (const auto& child : filter.Cast<duckdb::BoundConjunctionExpression>().children) {
          parts.push_back(When(*child, truth));
        }
        return Conjoin(std::move(parts),
                       truth == (filter.GetExpressionType() == Kind::CONJUNCTION_AND));
      }
      case ExpressionClass::BOUND_COMPARISON: {
        const auto& comparison = filter.Cast<duckdb::BoundComparisonExpression>();
        return Comparison(filter.GetExpressionType(), *comparison.left, *comparison.right, truth);
      }
      case ExpressionClass::BOUND_BETWEEN: {
        const auto& range = filter.Cast<duckdb::BoundBetweenExpression>();
        return Conjoin({Comparison(range.LowerComparisonType(), *range.input, *range.lower, truth),
                        Comparison(range.UpperComparisonType(), *range.input, *range.upper, truth)},
                       truth);
      }
      case ExpressionClass::BOUND_OPERATOR:
        return Operator(filter.Cast<duckdb::BoundOperatorExpression>(), truth);
      case ExpressionClass::BOUND_FUNCTION:
        return Pattern(filter.Cast<duckdb::BoundFunctionExpression>(), truth);
      default:
        return {};
    }
  }

 private:
  // The field that `operand` reads: a column or a member of one. Null for anything else.
  const table::Field* FieldOf(const Expression& operand) const {
    if (operand.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return resolve_(operand);
    const auto& call = operand.Cast<duckdb::BoundFunctionExpression>();
    const auto* member = dynamic_cast<const duckdb::StructExtractBindData*>(call.bind_info.get());
    if (member == nullptr) return nullptr;
    const table::Field* parent = FieldOf(*call.children[0]);
    if (parent == nullptr || parent->type.kind != table::TypeKind::kStruct) return nullptr;
    return &parent->type.children.at(member->index);
  }

  std::optional<Value> ConstantOf(const Expression& operand) const {
    Value value;
    if (!operand.IsFoldable() ||
        !duckdb::ExpressionExecutor::TryEvaluateScalar(context_, operand, value)) {
      return std::nullopt;
    }
    return value;
  }

  Condition Nullness(const Expression& operand, bool null) const {
    const table::Field* field = FieldOf(operand);
    return field == nullptr ? Condition() : Test(*field, null ? Op::kIsNull : Op::kNotNull);
  }

  // For an operand that is not itself a field.
  Condition Among(const Expression& operand, const std::vector<Interval>& results) const {
    const Expression* input = MonotonicInput(context_, operand);
    if (input == nullptr) return {};
    const table::Field* field = FieldOf(*input);
    std::vector<Condition> parts;
    for (const Interval& result : results) {
      for (const Interval& inputs : Invert(context_, operand, result)) {
        parts.push_back(field != nullptr ? Within(*field, inputs) : Among(*input, {inputs}));
      }
    }
    return AnyOf(std::move(parts));
  }

  Condition Compare(const Expression& operand, Op op, const Value& value) const {
    if (value.IsNull()) return Always(false);
    if (const table::Field* field = FieldOf(operand)) return Test(*field, op, {value});
    if (value.type() != operand.return_type) return {};
    if (value.type().id() == duckdb::LogicalTypeId::BOOLEAN && (op == Op::kEq || op == Op::kNe)) {
      return When(operand, value.GetValue<bool>() == (op == Op::kEq));
    }
    return Among(operand, ToIntervals(op, value));
  }

  Condition Comparison(Kind kind, const Expression& left, const Expression& right,
                       bool truth) const {
    if (left.IsFoldable() && !right.IsFoldable()) {
      return Comparison(duckdb::FlipComparisonExpression(kind), right, left, truth);
    }
    const std::optional<Value> value = ConstantOf(right);
    if (!value) return {};
    if (kind == Kind::COMPARE_DISTINCT_FROM || kind == Kind::COMPARE_NOT_DISTINCT_FROM) {
      const bool same = truth == (kind == Kind::COMPARE_NOT_DISTINCT_FROM);
      if (value->IsNull()) return Nullness(left, same);
      if (same) return Compare(left, Op::kEq, *value);
      return AnyOf({Compare(left, Op::kNe, *value), Nullness(left, true)});
    }
    if (!ToOp(kind)) return {};
    const std::optional<Op> op = ToOp(truth ? kind : duckdb::NegateComparisonExpression(kind));
    return op ? Compare(left, *op, *value) : Condition();
  }

  Condition Membership(const duckdb::BoundOperatorExpression& test, bool member) const {
    const Expression& operand = *test.children[0];
    std::vector<Value> values;
    for (size_t i = 1; i < test.children.size(); ++i) {
      const std::optional<Value> value = ConstantOf(*test.children[i]);
      if (!value || (!value->IsNull() && value->type() != operand.return_type)) return {};
      if (value->IsNull() && !member) return Always(false);
      if (!value->IsNull()) values.push_back(*value);
    }
    if (values.empty()) return Always(false);
    if (values.size() > kMaxValues) {
      if (!member) return {};
      const auto [least, most] = std::minmax_element(values.begin(), values.end());
      return Loosely(AllOf({Compare(operand, Op::kGe, *least), Compare(operand, Op::kLe, *most)}));
    }
    const table::Field* field = FieldOf(operand);
    if (member && field != nullptr) return Test(*field, Op::kIn, values);
    std::vector<Condition> parts;
    parts.reserve(values.size());
    for (const Value& value : values) {
      parts.push_back(Compare(operand, member ? Op::kEq : Op::kNe, value));
    }
    return Conjoin(std::move(parts), !member);
  }

  Condition Operator(const duckdb::BoundOperatorExpression& test, bool truth) const {
    switch (test.GetExpressionType()) {
      case Kind::OPERATOR_NOT:
        return When(*test.children[0], !truth);
      case Kind::OPERATOR_IS_NULL:
        return Nullness(*test.children[0], truth);
      case Kind::OPERATOR_IS_NOT_NULL:
        return Nullness(*test.children[0], !truth);
      case Kind::COMPARE_IN:
        return Membership(test, truth);
      case Kind::COMPARE_NOT_IN:
        return Membership(test, !truth);
      default:
        return {};
    }
  }

  Condition Prefix(const Expression& text, const std::string& prefix, bool truth) const {
    std::string next = prefix;
    if (prefix.empty()) return {};
    const Condition from = Compare(text, truth ? Op::kGe : Op::kLt, Value(prefix));
    if (!duckdb::FilterCombiner::FindNextLegalUTF8(next)) return Conjoin({from, {}}, truth);
    return Conjoin({from, Compare(text, truth ? Op::kLt : Op::kGe, Value(next))}, truth);
  }

  Condition Pattern(const duckdb::BoundFunctionExpression& call, bool truth) const {
    const std::string& name = call.function.name;
    const bool starts = name == "prefix" || name == "starts_with" || name == "^@";
    if (!starts && name != (truth ? "~~" : "!~~")) return {};
    const std::optional<Value> value = ConstantOf(*call.children.at(1));
    if (!value || value->IsNull()) return {};
    const std::string pattern = value->ToString();
    if (starts) return Prefix(*call.children[0], pattern, truth);
    return Loosely(Prefix(*call.children[0], pattern.substr(0, pattern.find_first_of("%_")), true));
  }

  duckdb::ClientContext& context_;
  const ResolveColumn& resolve_;
};

}  // namespace

Condition Translate(duckdb::ClientContext& context, const Expression& filter,
                    const ResolveColumn& resolve) {
  return Translator(context, resolve).When(filter, true);
}

Condition Translate(duckdb::ClientContext& context, const duckdb::TableFilter& filter,
                    const table::Field& field) {
  const duckdb::BoundReferenceExpression column(ToDuckDb(field.type), 0);
  return Translate(context, *filter.ToExpression(column), [&](const Expression& operand) {
    return operand.GetExpressionClass() == ExpressionClass::BOUND_REF ? &field : nullptr;
  });
}

}  // namespace tarn::engine
