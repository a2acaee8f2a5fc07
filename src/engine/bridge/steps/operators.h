#pragma once

#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <string>
#include <vector>

// What reading a plan and running a part of it must agree on.
namespace tarn::engine {

using Operator = duckdb::LogicalOperator;
using OperatorPtr = duckdb::unique_ptr<Operator>;

struct BoundQuery : duckdb::BoundStatement {
  // A function such as now() that it calls anywhere, even if binding left only its value. Or empty.
  std::string drifting;
};

// Not optimised, and with its types resolved.
BoundQuery BindQuery(duckdb::ClientContext& context, duckdb::Binder* parent,
                     const std::string& query);

std::vector<OperatorPtr*> ListOperators(OperatorPtr& root);  // By Step::number.

// A run of these is one kMap.
bool IsMap(const Operator& op);
OperatorPtr& BelowMaps(Operator& top);

bool IsFickle(const duckdb::BoundAggregateExpression& aggregate);

}  // namespace tarn::engine
