#include "engine/bridge/mend_merge.h"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_dependent_join.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

namespace tarn::engine {
namespace {

using duckdb::ColumnBinding;
using duckdb::idx_t;
using duckdb::LogicalOperator;
using duckdb::LogicalProjection;
using ColumnRef = duckdb::BoundColumnRefExpression;
using ExpressionPtr = duckdb::unique_ptr<duckdb::Expression>;
using Iterator = duckdb::ExpressionIterator;
using Kind = duckdb::LogicalOperatorType;
using Moves = duckdb::column_binding_map_t<ColumnBinding>;

// A column of USING (…), named bare in a condition, refers to the projection that it lies in.
void InlineOwnColumns(LogicalProjection& projection) {
  for (ExpressionPtr& expression : projection.expressions) {
    Iterator::VisitExpressionMutable<ColumnRef>(
        expression, [&](ColumnRef& column, ExpressionPtr& place) {
          if (column.binding.table_index != projection.table_index) return;
          place = projection.expressions[column.binding.column_index]->Copy();
        });
  }
}

LogicalProjection* FindProjection(LogicalOperator& plan, idx_t index) {
  if (plan.type == Kind::LOGICAL_PROJECTION &&
      plan.Cast<LogicalProjection>().table_index == index) {
    return &plan.Cast<LogicalProjection>();
  }
  for (const auto& child : plan.children) {
    if (LogicalProjection* found = FindProjection(*child, index)) return found;
  }
  return nullptr;
}

void Redirect(LogicalOperator& plan, const LogicalOperator& source, const Moves& moves) {
  if (&plan == &source) return;
  const auto redirect = [&](ColumnBinding& binding) {
    if (const auto move = moves.find(binding); move != moves.end()) binding = move->second;
  };
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(plan, [&](ExpressionPtr* expression) {
    Iterator::VisitExpressionMutable<ColumnRef>(
        *expression, [&](ColumnRef& column, ExpressionPtr&) { redirect(column.binding); });
  });
  if (plan.type == Kind::LOGICAL_DEPENDENT_JOIN) {
    for (auto& column : plan.Cast<duckdb::LogicalDependentJoin>().correlated_columns) {
      redirect(column.binding);
    }
  }
  for (const auto& child : plan.children) Redirect(*child, source, moves);
}

// NOT MATCHED BY SOURCE puts a projection over the source, of its columns and a marker. The
// clauses' subqueries still refer to what is below it.
void RedirectToMarkedSource(LogicalProjection& top, idx_t marker) {
  const idx_t index = top.expressions[marker]->Cast<ColumnRef>().binding.table_index;
  const LogicalProjection* source = FindProjection(top, index);
  if (source == nullptr) return;
  Moves moves;
  for (idx_t i = 0; i + 1 < source->expressions.size(); ++i) {
    moves.emplace(source->expressions[i]->Cast<ColumnRef>().binding, ColumnBinding(index, i));
  }
  Redirect(top, *source, moves);
}

}  // namespace

void MendMerge(duckdb::LogicalMergeInto& merge) {
  auto& projection = merge.children[0]->Cast<LogicalProjection>();
  InlineOwnColumns(projection);
  if (merge.source_marker.IsValid()) {
    RedirectToMarkedSource(projection, merge.source_marker.GetIndex());
  }
}

}  // namespace tarn::engine
