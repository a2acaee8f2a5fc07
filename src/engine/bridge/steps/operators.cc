#include "engine/bridge/steps/operators.h"

#include <algorithm>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/parser/parser.hpp>

namespace tarn::engine {
namespace {

bool Drifts(duckdb::CatalogEntry& entry) {
  if (entry.type != duckdb::CatalogType::SCALAR_FUNCTION_ENTRY || entry.name == "error")
    return false;
  return entry.name.starts_with("current_local") ||
         std::ranges::none_of(entry.Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions,
                              [](const duckdb::ScalarFunction& function) {
                                return function.GetStability() ==
                                       duckdb::FunctionStability::CONSISTENT;
                              });
}

}  // namespace

BoundQuery BindQuery(duckdb::ClientContext& context, duckdb::Binder* parent,
                     const std::string& query) {
  duckdb::Parser parser(context.GetParserOptions());
  parser.ParseQuery(query);
  const auto& parsed = parser.statements;
  if (parsed.size() != 1 || parsed[0]->type != duckdb::StatementType::SELECT_STATEMENT ||
      !parsed[0]->named_param_map.empty()) {
    throw duckdb::BinderException(
        "expected one query with no parameters; a PIVOT in it must list its values with IN");
  }
  const auto binder = duckdb::Binder::CreateBinder(context, parent);
  const auto drifting = std::make_shared<std::string>();  // The binder may outlive this call.
  binder->SetCatalogLookupCallback([drifting](duckdb::CatalogEntry& entry) {
    if (Drifts(entry)) *drifting = entry.name;
  });
  BoundQuery bound{binder->Bind(*parsed[0]), *drifting};
  bound.plan->ResolveOperatorTypes();
  return bound;
}

std::vector<OperatorPtr*> ListOperators(OperatorPtr& root) {
  std::vector<OperatorPtr*> all{&root};
  for (size_t i = 0; i < all.size(); ++i) {
    for (OperatorPtr& child : (*all[i])->children) all.push_back(&child);
  }
  return all;
}

bool IsMap(const Operator& op) {
  using enum duckdb::LogicalOperatorType;
  return op.type == LOGICAL_PROJECTION || op.type == LOGICAL_FILTER || op.type == LOGICAL_UNNEST ||
         op.type == LOGICAL_ORDER_BY;
}

OperatorPtr& BelowMaps(Operator& top) {
  OperatorPtr& child = top.children[0];
  return IsMap(*child) ? BelowMaps(*child) : child;
}

// DuckDB takes most aggregates to depend on the order, whether or not they do.
bool IsFickle(const duckdb::BoundAggregateExpression& aggregate) {
  const std::string& name = aggregate.function.name;
  if (aggregate.children.empty() || name == "count" || name == "count_if" || name == "countif" ||
      name == "median" || name.starts_with("quantile")) {
    return false;
  }
  if (name == "sum" || name == "avg" || name == "mean") {
    return aggregate.children[0]->return_type.IsFloating();
  }
  return aggregate.function.GetOrderDependent() == duckdb::AggregateOrderDependent::ORDER_DEPENDENT;
}

}  // namespace tarn::engine
