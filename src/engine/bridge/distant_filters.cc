#include "engine/bridge/distant_filters.h"

#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_join.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

namespace tarn::engine {
namespace {

using duckdb::Expression;
using duckdb::ExpressionIterator;
using duckdb::LogicalOperator;
using ColumnRef = duckdb::BoundColumnRefExpression;
using ExpressionPtr = duckdb::unique_ptr<Expression>;
using Visit = std::function<void(duckdb::LogicalGet&, const Terms&)>;
using enum duckdb::LogicalOperatorType;

constexpr size_t kMaxNodes = 200;  // A term may double with each projection.

size_t CountNodes(const Expression& value) {
  size_t nodes = 1;
  ExpressionIterator::EnumerateChildren(
      value, [&](const Expression& child) { nodes += CountNodes(child); });
  return nodes;
}

Terms Below(const duckdb::LogicalProjection& projection, const Terms& terms) {
  Terms below;
  for (const ExpressionPtr& term : terms) {
    if (CountNodes(*term) > kMaxNodes) continue;
    ExpressionIterator::VisitExpressionMutable<ColumnRef>(
        below.emplace_back(term->Copy()), [&](ColumnRef& column, ExpressionPtr& place) {
          if (column.binding.table_index != projection.table_index) return;
          place = projection.expressions[column.binding.column_index]->Copy();
        });
  }
  return below;
}

// Whether a row of that child gives only rows with its own values, and changes no others.
bool Passes(const LogicalOperator& op, size_t child) {
  using enum duckdb::JoinType;
  if (op.type == LOGICAL_FILTER || op.type == LOGICAL_CROSS_PRODUCT) return true;
  if (op.type != LOGICAL_COMPARISON_JOIN && op.type != LOGICAL_ANY_JOIN) return false;
  const duckdb::JoinType type = op.Cast<duckdb::LogicalJoin>().join_type;
  return type == INNER ||
         (child == 0 ? type == LEFT || type == SEMI : type == RIGHT || type == RIGHT_SEMI);
}

void Descend(LogicalOperator& op, const Terms& terms, const Visit& visit) {
  if (terms.empty()) return;
  if (op.type == LOGICAL_GET) return visit(op.Cast<duckdb::LogicalGet>(), terms);
  if (op.type == LOGICAL_PROJECTION) {
    return Descend(*op.children[0], Below(op.Cast<duckdb::LogicalProjection>(), terms), visit);
  }
  for (size_t i = 0; i < op.children.size(); ++i) {
    if (Passes(op, i)) Descend(*op.children[i], terms, visit);
  }
}

}  // namespace

void FindDistantFilters(LogicalOperator& plan, const Visit& visit) {
  if (plan.type == LOGICAL_FILTER && plan.children[0]->type != LOGICAL_GET) {
    Descend(*plan.children[0], plan.expressions, visit);
  }
  for (const auto& child : plan.children) FindDistantFilters(*child, visit);
}

}  // namespace tarn::engine
