#include "dynamic/derive.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "dialect/tokenizer.h"
#include "engine/names.h"

namespace tarn::dynamic {
namespace {

using Form = engine::PlanPart::Form;
using Kind = Step::Kind;

}  // namespace

Deriver::Deriver(Workbench& bench, std::string query, const engine::Plan& plan,
                 std::map<size_t, InputChange> changes, const Step* free)
    : bench_(bench),
      query_(std::move(query)),
      plan_(plan),
      changes_(std::move(changes)),
      free_(free) {
  for (const engine::Plan::Input& input : plan.inputs) {
    input_rows_ += input.source.table->EstimateRows().value_or(0);
  }
}

bool Deriver::NeedsOrder(const Step& step) const {
  return (step.fickle && &step != free_) ||
         std::ranges::any_of(step.children, [&](const Step& child) { return NeedsOrder(child); });
}

std::string Deriver::Scan(const Step& step, const std::shared_ptr<const table::Table>& table) {
  const std::vector<std::string> names = engine::SqlNames(table->schema().fields);
  const std::string columns = Each(step.columns.size(), [&](size_t i) {
    const std::optional<size_t>& source = step.columns[i].source;
    return Format("{} AS c{}", source ? "r." + dialect::QuoteName(names[*source]) : "true", i);
  });
  return Format("SELECT {} FROM {} r", columns,
                bench_.Offer(engine::StoredTable{table, plan_.inputs[step.input].source.store}));
}

std::string Deriver::Apply(const Step& step, std::vector<std::string> children) {
  if (step.kind == Kind::kUnion) return UnionAll(children);
  if (step.kind == Kind::kDistinct) return Format("SELECT DISTINCT * FROM ({})", children[0]);
  const Form form = step.fickle && &step != free_ ? Form::kRepeatable : Form::kItself;
  return bench_.Offer(engine::PlanPart{query_, step.number, form, std::move(children)});
}

std::string Deriver::Rows(const Step& step, When when) {
  if (step.kind == Kind::kScan) {
    const bool old = when == When::kBefore && changes_.contains(step.input);
    return Scan(step, old ? changes_.at(step.input).before : plan_.inputs[step.input].source.table);
  }
  std::vector<std::string> children;
  children.reserve(step.children.size());
  for (const Step& child : step.children) children.push_back(Rows(child, when));
  return Apply(step, std::move(children));
}

std::string Deriver::Operands(const Step& step, const std::string& rows) {
  if (step.kind != Kind::kDistinct) {
    return bench_.Offer(engine::PlanPart{query_, step.number, Form::kOperands, {rows}});
  }
  const size_t width = step.columns.size();
  return Format("SELECT {} FROM ({}) r",
                Each(2 * width, [&](size_t i) { return Format("r.c{} AS c{}", i % width, i); }),
                rows);
}

Keys Deriver::KeysIn(const Step& step, const std::string& keys) {
  std::vector<bool> nested;
  nested.reserve(step.keys.size());
  for (const Step::Column& key : step.keys) nested.push_back(key.nested);
  return {bench_, keys, std::move(nested)};
}

Keys Deriver::KeysOf(const Step& step, const Delta& of_child) {
  const std::string keys = Columns(step.keys.size(), step.children[0].columns.size());
  return KeysIn(step, Format("SELECT DISTINCT {} FROM ({}) r", keys.empty() ? "true" : keys,
                             Operands(step, BothSides(of_child))));
}

std::string Deriver::Recompute(const Step& step, const Keys& keys, When when) {
  const Step& child = step.children[0];
  std::vector<size_t> places(step.keys.size());
  std::iota(places.begin(), places.end(), child.columns.size());
  return Apply(step,
               {keys.Restrict(Operands(step, Rows(child, when)), places, child.columns.size())});
}

// Rows that a rewrite of their file only copied cancel here, as do changes to other columns.
Delta Deriver::ChangeOfScan(const Step& step, bool joined) {
  const auto found = changes_.find(step.input);
  if (found == changes_.end()) return {};
  if (scans_.contains(step.input)) return scans_.at(step.input);
  const InputChange& change = found->second;
  const table::Table& table = *plan_.inputs[step.input].source.table;
  Delta delta;
  int64_t rows = change.rows;
  if (change.added) delta.plus = {Scan(step, change.added)};
  if (change.removed) {
    delta.minus = {Scan(step, change.removed)};
    std::vector<table::Type> types;
    types.reserve(step.columns.size());
    for (const Step::Column& column : step.columns) {
      types.push_back(column.source ? table.schema().fields[*column.source].type : table::Type());
    }
    const Net net(bench_, delta, types);
    delta = net.delta();
    rows = net.added + net.removed;
  }
  if (joined && input_rows_ > kFewRows && 2 * rows > table.EstimateRows().value_or(0)) {
    throw NeedsFull{"most of a joined table changed"};
  }
  return scans_[step.input] = delta;
}

// The left rows that changed meet the right side as it is. Those that were there before meet the
// right side's change: in a left join, by losing their old matches and gaining their new.
Delta Deriver::ChangeOfJoin(const Step& step) {
  const Step& left = step.children[0];
  const Step& right = step.children[1];
  const Delta of_left = Change(left, true);
  const Delta of_right = Change(right, true);
  Delta delta;
  for (const auto side : {&Delta::plus, &Delta::minus}) {
    if (!(of_left.*side).empty()) {
      (delta.*side).push_back(Apply(step, {UnionAll(of_left.*side), Rows(right, When::kNow)}));
    }
    if (step.kind == Kind::kInnerJoin && !(of_right.*side).empty()) {
      (delta.*side).push_back(Apply(step, {Rows(left, When::kBefore), UnionAll(of_right.*side)}));
    }
  }
  if (step.kind == Kind::kInnerJoin || of_right.empty()) return delta;
  const std::string touched = bench_.Offer(
      engine::PlanPart{query_,
                       step.number,
                       Form::kMatches,
                       {Rows(left, When::kBefore), "FROM " + bench_.Keep(BothSides(of_right))}});
  delta.plus.push_back(Apply(step, {touched, Rows(right, When::kNow)}));
  delta.minus.push_back(Apply(step, {touched, Rows(right, When::kBefore)}));
  return delta;
}

Delta Deriver::Change(const Step& step, bool joined) {
  if (step.kind == Kind::kScan) return ChangeOfScan(step, joined);
  if (step.kind == Kind::kInnerJoin || step.kind == Kind::kLeftJoin) return ChangeOfJoin(step);
  Delta delta;
  for (const Step& child : step.children) {
    const Delta more = Change(child, joined && step.kind == Kind::kMap);
    delta.plus.insert(delta.plus.end(), more.plus.begin(), more.plus.end());
    delta.minus.insert(delta.minus.end(), more.minus.begin(), more.minus.end());
  }
  if (delta.empty() || step.kind == Kind::kUnion) return delta;
  if (step.kind == Kind::kMap) {
    for (std::vector<std::string>* side : {&delta.plus, &delta.minus}) {
      if (!side->empty()) *side = {Apply(step, {UnionAll(*side)})};
    }
    return delta;
  }
  const Keys keys = KeysOf(step, delta);
  if (keys.count() == 0) return {};
  return {{Recompute(step, keys, When::kNow)}, {Recompute(step, keys, When::kBefore)}};
}

}  // namespace tarn::dynamic
