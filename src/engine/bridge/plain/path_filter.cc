#include "engine/bridge/plain/path_filter.h"

#include <algorithm>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <map>

#include "base/error.h"
#include "engine/bridge/translate.h"
#include "engine/bridge/types.h"
#include "table/table.h"

namespace tarn::engine {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using Origin = files::Source::Origin;
using ExpressionPtr = duckdb::unique_ptr<Expression>;

void ForEachLeaf(ExpressionPtr& expression, const std::function<void(ExpressionPtr&)>& visit) {
  bool leaf = true;
  duckdb::ExpressionIterator::EnumerateChildren(*expression, [&](ExpressionPtr& child) {
    leaf = false;
    ForEachLeaf(child, visit);
  });
  if (leaf) visit(expression);
}

void AddFields(const table::Predicate& predicate, std::set<table::FieldId>& ids) {
  if (predicate.op > table::Predicate::Op::kOr) ids.insert(predicate.field);
  for (const table::Predicate& child : predicate.children) AddFields(child, ids);
}

table::ColumnStats StatsOf(const table::Literal& value, const table::Type& type) {
  table::ColumnStats stats{
      .values = 1, .nulls = table::IsNull(value) ? 1 : 0, .nans = table::IsNaN(value) ? 1 : 0};
  if (stats.nulls == 0 && stats.nans == 0) stats.lower = stats.upper = table::ToBytes(value, type);
  return stats;
}

}  // namespace

std::optional<size_t> PlaceOf(duckdb::column_t column) {
  if (!duckdb::IsVirtualColumn(column)) return column;
  const bool ours = column >= kFirstHiddenColumn && column < kFirstHiddenColumn + UINT32_MAX;
  return ours ? std::optional(column - kFirstHiddenColumn) : std::nullopt;
}

void PathFilter::Add(duckdb::ClientContext& context, const files::Source& source,
                     const duckdb::LogicalGet& get, const Expression& filter) {
  const auto place_of = [&](const Expression& operand) -> std::optional<size_t> {
    if (operand.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return std::nullopt;
    const auto& reference = operand.Cast<duckdb::BoundColumnRefExpression>();
    if (reference.depth != 0 || reference.binding.table_index != get.table_index)
      return std::nullopt;
    const auto place =
        PlaceOf(get.GetColumnIds()[reference.binding.column_index].GetPrimaryIndex());
    return place && source.OriginOf(*place) != Origin::kFile ? place : std::nullopt;
  };
  Add(Translate(context, filter, [&](const Expression& operand) {
        const std::optional<size_t> place = place_of(operand);
        return place ? &source.schema().fields[*place] : nullptr;
      }).predicate);
  if (filter.IsVolatile() || filter.HasSubquery() || filter.HasParameter()) return;
  ExpressionPtr test = filter.Copy();
  std::set<size_t> columns;
  bool decidable = true;
  ForEachLeaf(test, [&](ExpressionPtr& leaf) {
    if (const std::optional<size_t> place = place_of(*leaf)) {
      columns.insert(*place);
      leaf = duckdb::make_uniq<duckdb::BoundReferenceExpression>(leaf->return_type, *place);
    } else if (!leaf->IsFoldable()) {
      decidable = false;
    }
  });
  if (!decidable || columns.empty()) return;
  Term term{.test = std::shared_ptr<const Expression>(test.release()),
            .columns = std::move(columns)};
  if (std::ranges::count(terms_, term) == 0) terms_.push_back(std::move(term));
}

void PathFilter::Add(table::Predicate predicate) {
  predicate_ = Both(std::move(predicate_), std::move(predicate));
}

std::set<size_t> PathFilter::Columns(const files::Source& source) const {
  std::set<size_t> columns;
  for (const Term& term : terms_) columns.insert(term.columns.begin(), term.columns.end());
  std::set<table::FieldId> ids;
  AddFields(predicate_, ids);
  const std::vector<table::Field>& fields = source.schema().fields;
  for (size_t i = 0; !ids.empty() && i < fields.size(); ++i) {
    if (ids.contains(fields[i].id)) columns.insert(i);
  }
  return columns;
}

bool PathFilter::PrunesFolders(const files::Source& source) const {
  return std::ranges::any_of(Columns(source), [&](size_t column) {
    return source.OriginOf(column) == Origin::kFolder || source.OriginOf(column) == Origin::kPath;
  });
}

bool PathFilter::MayMatchBelow(duckdb::ClientContext& context, const files::Source& source,
                               const std::string& prefix) const {
  table::DataFile bounds;
  for (const size_t column : Columns(source)) {
    if (source.OriginOf(column) != Origin::kPath) continue;
    const std::string path = files::PathOf(prefix);
    bounds.stats[source.schema().fields[column].id] = {
        .values = 1, .nulls = 0, .lower = path, .upper = path + "\U0010FFFF"};
  }
  return MayMatch(
      context, source, [&](size_t column) { return source.ValueBelow(column, prefix); },
      std::move(bounds));
}

bool PathFilter::MayMatch(duckdb::ClientContext& context, const files::Source& source,
                          const storage::ObjectInfo& file) const {
  return MayMatch(context, source, [&](size_t column) { return source.ValueOf(column, file); }, {});
}

bool PathFilter::MayMatch(duckdb::ClientContext& context, const files::Source& source,
                          const ValueOf& value_of, table::DataFile bounds) const {
  std::map<size_t, duckdb::Value> values;
  for (const size_t column : Columns(source)) {
    const table::Field& field = source.schema().fields[column];
    try {
      const std::optional<table::Literal> value = value_of(column);
      if (!value) continue;
      bounds.stats[field.id] = StatsOf(*value, field.type);
      values.emplace(column, ToValue(*value, field.type));
    } catch (const Error&) {
      continue;  // The scan reports it, if it gets that far.
    }
  }
  bounds.rows = 1;
  if (!table::MayMatch(predicate_, source.schema(), bounds)) return false;
  return std::ranges::all_of(terms_, [&](const Term& term) {
    if (!std::ranges::all_of(term.columns, [&](size_t column) { return values.contains(column); }))
      return true;
    ExpressionPtr test = term.test->Copy();
    ForEachLeaf(test, [&](ExpressionPtr& leaf) {
      if (leaf->GetExpressionClass() != ExpressionClass::BOUND_REF) return;
      leaf = duckdb::make_uniq<duckdb::BoundConstantExpression>(
          values.at(leaf->Cast<duckdb::BoundReferenceExpression>().index));
    });
    duckdb::Value result;
    return !duckdb::ExpressionExecutor::TryEvaluateScalar(context, *test, result) ||
           (!result.IsNull() && result.GetValue<bool>());
  });
}

bool PathFilter::operator==(const PathFilter& other) const {
  return terms_ == other.terms_ && Same(predicate_, other.predicate_);
}

}  // namespace tarn::engine
