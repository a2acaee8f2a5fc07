#include "engine/bridge/filters.h"

#include <algorithm>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <duckdb/storage/table/column_segment.hpp>

namespace tarn::engine {
namespace {

using Kind = duckdb::TableFilterType;

bool Tightens(const duckdb::TableFilter& filter) {
  if (filter.filter_type == Kind::OPTIONAL_FILTER) {
    return Tightens(*filter.Cast<duckdb::OptionalFilter>().child_filter);
  }
  if (filter.filter_type == Kind::CONJUNCTION_OR) {
    return std::ranges::any_of(filter.Cast<duckdb::ConjunctionOrFilter>().child_filters,
                               [](const auto& child) { return Tightens(*child); });
  }
  return filter.filter_type == Kind::DYNAMIC_FILTER;
}

}  // namespace

bool Passes(duckdb::ClientContext& context, const duckdb::TableFilter& filter,
            const duckdb::Value& value) {
  const auto test = filter.ToExpression(duckdb::BoundConstantExpression(value));
  const duckdb::Value result = duckdb::ExpressionExecutor::EvaluateScalar(context, *test, true);
  return !result.IsNull() && result.GetValue<bool>();
}

std::vector<const duckdb::TableFilter*> TighteningTerms(const duckdb::TableFilter& filter) {
  std::vector<const duckdb::TableFilter*> terms;
  if (Tightens(filter)) terms.push_back(&filter);
  if (filter.filter_type != Kind::CONJUNCTION_AND) return terms;
  for (const auto& child : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters) {
    std::ranges::copy(TighteningTerms(*child), std::back_inserter(terms));
  }
  return terms;
}

void RowFilter::Add(duckdb::ClientContext& context, size_t column,
                    const duckdb::TableFilter& filter) {
  terms_.push_back({.column = column,
                    .filter = &filter,
                    .state = duckdb::TableFilterState::Initialize(context, filter)});
}

void RowFilter::Apply(duckdb::DataChunk& rows) {
  duckdb::SelectionVector kept;
  duckdb::idx_t count = rows.size();
  for (const Term& term : terms_) {
    if (count == 0) break;
    duckdb::Vector& column = rows.data[term.column];
    column.Flatten(rows.size());  // A struct's members are read without their parent's selection.
    duckdb::UnifiedVectorFormat format;
    column.ToUnifiedFormat(rows.size(), format);
    duckdb::ColumnSegment::FilterSelection(kept, column, format, *term.filter, *term.state,
                                           rows.size(), count);
  }
  if (count != rows.size()) rows.Slice(kept, count);
}

}  // namespace tarn::engine
