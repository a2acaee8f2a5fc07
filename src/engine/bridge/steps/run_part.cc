#include "engine/bridge/steps/run_part.h"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/error.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/steps/operators.h"
#include "engine/plan.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::make_uniq;
using ColumnRef = duckdb::BoundColumnRefExpression;
using ExpressionPtr = duckdb::unique_ptr<duckdb::Expression>;
using Expressions = duckdb::vector<ExpressionPtr>;
using enum duckdb::LogicalOperatorType;

constexpr const char* kFunction = "lake_plan_part";

Expressions ColumnsOf(Operator& op) {
  op.ResolveOperatorTypes();
  Expressions columns;
  for (const duckdb::ColumnBinding& binding : op.GetColumnBindings()) {
    columns.push_back(make_uniq<ColumnRef>(op.types[columns.size()], binding));
  }
  return columns;
}

OperatorPtr Project(duckdb::idx_t index, Expressions values, OperatorPtr child) {
  auto projection = make_uniq<duckdb::LogicalProjection>(index, std::move(values));
  projection->children.push_back(std::move(child));
  projection->ResolveOperatorTypes();
  return projection;
}

// Puts the rows of `query` in `slot`, which is a child of `top` or lies below its maps.
void Substitute(ClientContext& context, duckdb::Binder& binder, Operator& top, OperatorPtr& slot,
                const std::string& query) {
  OperatorPtr rows = BindQuery(context, &binder, query).plan;
  Expressions values = ColumnsOf(*rows);
  TARN_CHECK(values.size() == slot->types.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] =
        duckdb::BoundCastExpression::AddCastToType(context, std::move(values[i]), slot->types[i]);
  }
  const duckdb::idx_t index = binder.GenerateTableIndex();
  const auto old = slot->GetColumnBindings();
  slot = Project(index, std::move(values), std::move(rows));
  const auto rebind = [&](ColumnRef& column, ExpressionPtr& /*place*/) {
    const auto found = std::find(old.begin(), old.end(), column.binding);
    if (found != old.end()) column.binding = {index, static_cast<size_t>(found - old.begin())};
  };
  for (Operator* op = &top; op != slot.get();
       op = IsMap(top) ? op->children[0].get() : slot.get()) {
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(*op, [&](ExpressionPtr* value) {
      duckdb::ExpressionIterator::VisitExpressionMutable<ColumnRef>(*value, rebind);
    });
  }
}

void AddOrder(const Expressions& values, duckdb::vector<duckdb::BoundOrderByNode>& order) {
  for (const ExpressionPtr& value : values) {
    order.emplace_back(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST,
                       value->Copy());
  }
}

void MakeRepeatable(Operator& op) {
  for (const ExpressionPtr& expression : op.expressions) {
    if (op.type == LOGICAL_WINDOW) {
      AddOrder(ColumnsOf(*op.children[0]),
               expression->Cast<duckdb::BoundWindowExpression>().orders);
    } else if (auto& aggregate = expression->Cast<duckdb::BoundAggregateExpression>();
               IsFickle(aggregate)) {
      if (!aggregate.order_bys) aggregate.order_bys = make_uniq<duckdb::BoundOrderModifier>();
      AddOrder(aggregate.children, aggregate.order_bys->orders);
    }
  }
}

void MakeSemi(Operator& op) {
  op.Cast<duckdb::LogicalJoin>().join_type = duckdb::JoinType::SEMI;
  if (op.type == LOGICAL_COMPARISON_JOIN)
    op.Cast<duckdb::LogicalComparisonJoin>().predicate.reset();
}

ExpressionPtr ArgumentOf(duckdb::BoundAggregateExpression& aggregate) {
  using Constant = duckdb::BoundConstantExpression;
  ExpressionPtr argument = make_uniq<Constant>(duckdb::Value::BOOLEAN(true));
  if (!aggregate.children.empty()) argument = std::move(aggregate.children[0]);
  if (!aggregate.filter) return argument;
  auto null = make_uniq<Constant>(duckdb::Value(argument->return_type));
  return make_uniq<duckdb::BoundCaseExpression>(std::move(aggregate.filter), std::move(argument),
                                                std::move(null));
}

OperatorPtr Operands(duckdb::idx_t index, Operator& op) {
  Expressions values = ColumnsOf(*op.children[0]);
  const bool window = op.type == LOGICAL_WINDOW;
  std::ranges::move(window ? op.expressions[0]->Cast<duckdb::BoundWindowExpression>().partitions
                           : op.Cast<duckdb::LogicalAggregate>().groups,
                    std::back_inserter(values));
  for (size_t i = 0; !window && i < op.expressions.size(); ++i) {
    values.push_back(ArgumentOf(op.expressions[i]->Cast<duckdb::BoundAggregateExpression>()));
  }
  return Project(index, std::move(values), std::move(op.children[0]));
}

// Each use binds the whole query again, since operators cannot be shared, and keeps one step.
OperatorPtr BindPart(ClientContext& context, duckdb::TableFunctionBindInput& input,
                     duckdb::idx_t index, duckdb::vector<std::string>& names) {
  const PlanPart* part = input.inputs[0].IsNull()
                             ? nullptr
                             : Statement::Of(context).tables().Part(
                                   static_cast<size_t>(input.inputs[0].GetValue<int64_t>()));
  if (part == nullptr) throw duckdb::BinderException("%s is for Tarn's own use", kFunction);
  duckdb::Binder& binder = *input.binder;
  OperatorPtr whole = BindQuery(context, &binder, part->query).plan;
  OperatorPtr step = std::move(*ListOperators(whole).at(part->step));
  for (size_t i = 0; i < part->children.size(); ++i) {
    Substitute(context, binder, *step, IsMap(*step) ? BelowMaps(*step) : step->children[i],
               part->children[i]);
  }
  if (part->form == PlanPart::Form::kRepeatable) MakeRepeatable(*step);
  if (part->form == PlanPart::Form::kMatches) MakeSemi(*step);
  if (part->form == PlanPart::Form::kOperands) step = Operands(binder.GenerateTableIndex(), *step);
  Expressions columns = ColumnsOf(*step);
  for (size_t i = 0; i < columns.size(); ++i) names.push_back(Format("c{}", i));
  return Project(index, std::move(columns), std::move(step));
}

}  // namespace

std::string PartSql(size_t number) { return Format("FROM {}({})", kFunction, number); }

void RegisterPlanParts(duckdb::DatabaseInstance& database) {
  duckdb::TableFunction function(kFunction, {duckdb::LogicalType::BIGINT}, nullptr, nullptr);
  function.bind_operator = BindPart;
  duckdb::ExtensionLoader(database, "lake").RegisterFunction(std::move(function));
}

}  // namespace tarn::engine
