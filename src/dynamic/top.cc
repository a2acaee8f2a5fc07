#include "dynamic/top.h"

#include <algorithm>

#include "base/error.h"

namespace tarn::dynamic {
namespace {

using engine::Fold;
using Kind = Step::Kind;

// One aggregate of a group. In its expressions, `d` is what the changed rows of the group add up
// to, and `s` the group's stored row, whose columns are NULL if there is none.
struct Folding {
  std::string totals;  // The columns of `d`, from the rows' argument and their weight `w`.
  std::string value;
  std::string sure;   // That it is right, if the group still has rows.
  std::string alive;  // Proves that it has, if `sure` holds.
};

// `place` is among the step's columns.
Folding FoldingOf(Fold fold, size_t place, const std::string& argument) {
  const std::string old = Format("s.c{}", place);
  const std::string count =
      Format("coalesce(sum(w) FILTER ({} IS NOT NULL), 0) AS n{}", argument, place);
  if (fold == Fold::kRows || fold == Fold::kCount) {
    const std::string value = Format("(coalesce({}, 0) + d.n{})", old, place);
    return {count, value, "true", value + " > 0"};
  }
  const char* function = fold == Fold::kSum ? "sum" : fold == Fold::kMin ? "min" : "max";
  const std::string totals =
      Format("{0}({1}) FILTER (w > 0) AS came{2}, {0}({1}) FILTER (w < 0) AS went{2}, {3}",
             function, argument, place, count);
  const std::string came = Format("d.came{}", place);
  const std::string went = Format("d.went{}", place);
  if (fold == Fold::kSum) {  // A sum of 0 may be one of no values, which is NULL.
    const std::string value = Format(
        "(CASE WHEN {0} IS NULL THEN {1} ELSE {0} + coalesce({1}, 0) END - coalesce({2}, 0))", old,
        came, went);
    return {totals, value,
            Format("({} IS NULL OR {} <> 0 OR d.n{} + ({} IS NOT NULL)::INT > 0)", went, value,
                   place, old),
            value + " IS NOT NULL"};
  }
  const std::string value =
      Format("{}({}, {})", fold == Fold::kMin ? "least" : "greatest", old, came);
  return {totals, value,
          Format("({0} IS NULL OR {0} {1} {2})", went, fold == Fold::kMin ? '>' : '<', value),
          value + " IS NOT NULL"};
}

class TopChange {
 public:
  TopChange(Deriver& deriver, const Top& top, const std::string& stored, int64_t stored_rows)
      : deriver_(deriver),
        top_(top),
        step_(*top.step),
        stored_(stored),
        stored_rows_(stored_rows),
        width_((top.maps.empty() ? step_ : *top.maps.back()).columns.size()),
        keys_(step_.keys.size()) {}

  Delta Recomputed(const Delta& of_child) {
    Keys keys = deriver_.KeysOf(step_, of_child);
    if (keys.count() == 0) return {};
    if (!Filters()) keys.WidenIfDense(deriver_.bench(), stored_, top_.keys);
    return {{Finish(Recompute(keys))}, {keys.Restrict(stored_, top_.keys, width_)}};
  }

  // Groups whose result stays in doubt, such as one that lost its minimum, are worked out again.
  Delta Folded(const Delta& of_child) {
    const size_t first = step_.children[0].columns.size();
    std::vector<Folding> foldings;
    std::string totals = "coalesce(sum(w), 0) AS n";
    for (size_t place = keys_; const Fold fold : step_.folds) {
      foldings.push_back(FoldingOf(fold, place, Format("r.c{}", first + place)));
      totals += ", " + foldings.back().totals;
      ++place;
    }
    Delta operands = of_child;
    for (std::vector<std::string>* side : {&operands.plus, &operands.minus}) {
      if (!side->empty()) *side = {deriver_.Operands(step_, UnionAll(*side))};
    }
    const Keys changed = deriver_.KeysIn(
        step_, Format("SELECT {}{}{} FROM ({}) r GROUP BY ALL", Columns(keys_, first),
                      keys_ > 0 ? ", " : "", totals, Weighted(operands)));
    if (changed.count() == 0) return {};
    Workbench& bench = deriver_.bench();
    const std::string old = bench.Keep(changed.Restrict(stored_, top_.keys, width_));
    const std::string merged = bench.Keep(Merge(changed.table(), old, foldings));

    Delta delta{.plus = {Finish(Format("SELECT {} FROM {} r WHERE sure AND NOT dead",
                                       Columns(step_.columns.size()), merged))},
                .minus = {"FROM " + old}};
    const Keys doubtful = deriver_.KeysIn(step_, Format("FROM {} WHERE NOT sure", merged));
    if (doubtful.count() > 0) delta.plus.push_back(Finish(Recompute(doubtful)));
    return delta;
  }

 private:
  // Then a group that is not stored may have been filtered out.
  bool Filters() const { return std::ranges::any_of(top_.maps, &Step::filters); }

  // The step's columns, and then `dead` and `sure`.
  std::string Merge(const std::string& changed, const std::string& old,
                    const std::vector<Folding>& foldings) const {
    const size_t count = step_.columns.size();
    const std::string before = Each(count, [&](size_t i) {
      return Format("CAST(r.c{} AS {}) AS c{}", top_.stored[i].value(), step_.columns[i].type, i);
    });
    const std::string after = Each(count, [&](size_t i) {
      return Format("{} AS c{}", i < keys_ ? Format("d.c{}", i) : foldings[i - keys_].value, i);
    });
    std::string on = "true";
    for (size_t i = 0; i < keys_; ++i) on += Format(" AND d.c{0} IS NOT DISTINCT FROM s.c{0}", i);
    std::string dead = "(s.present IS NULL AND d.n <= 0)";
    std::string alive = "d.n + (s.present IS NOT NULL)::INT > 0";
    std::string sure = "true";
    for (size_t i = 0; i < foldings.size(); ++i) {
      if (step_.folds[i] == Fold::kRows) dead += Format(" OR {} = 0", foldings[i].value);
      alive += " OR " + foldings[i].alive;
      sure += " AND " + foldings[i].sure;
    }
    if (keys_ == 0) {  // The one group is there even with no rows.
      dead = "false";
      alive = "true";
    }
    return Format(
        "SELECT {0}, ({1}) AS dead, coalesce({2} AND (({1}) OR (({3}) AND {4})), false) AS sure "
        "FROM "
        "{5} d LEFT JOIN (SELECT DISTINCT {6}, true AS present FROM {7} r) s ON {8}",
        after, dead, Filters() ? "s.present" : "true", alive, sure, changed, before, old, on);
  }

  std::string Recompute(const Keys& keys) {
    if (stored_rows_ > kFewRows && 2 * keys.count() > stored_rows_) {
      throw NeedsFull{"most of its groups changed"};
    }
    return deriver_.Recompute(step_, keys, Deriver::When::kNow);
  }

  std::string Finish(std::string rows) {
    for (const Step* map : top_.maps) rows = deriver_.Apply(*map, {rows});
    return rows;
  }

  Deriver& deriver_;
  const Top& top_;
  const Step& step_;
  const std::string& stored_;
  int64_t stored_rows_;
  size_t width_;  // Of the table.
  size_t keys_;
};

}  // namespace

std::optional<Top> FindTop(const engine::Plan& plan) {
  if (!plan.root) return std::nullopt;
  Top top{.step = &*plan.root};
  top.stored.resize(plan.columns.size());
  for (size_t i = 0; i < top.stored.size(); ++i) {
    if (plan.lossless[i]) top.stored[i] = i;
  }
  for (; top.step->kind == Kind::kMap; top.step = top.step->children.data()) {
    top.maps.insert(top.maps.begin(), top.step);
    std::vector<std::optional<size_t>> below(top.step->children[0].columns.size());
    for (size_t i = 0; i < top.stored.size(); ++i) {
      const std::optional<size_t>& source = top.step->columns[i].source;
      if (source && top.stored[i]) below[*source] = top.stored[i];
    }
    top.stored = std::move(below);
  }
  const Step& step = *top.step;
  if (step.kind != Kind::kGroup && step.kind != Kind::kDistinct && step.kind != Kind::kWindow) {
    return std::nullopt;
  }
  for (const Step::Column& key : step.keys) {
    const std::optional<size_t> column = key.source ? top.stored[*key.source] : std::nullopt;
    if (!column) return std::nullopt;
    top.keys.push_back(*column);
  }
  top.folds =
      step.kind != Kind::kWindow && std::ranges::count(step.folds, Fold::kNone) == 0 &&
      std::ranges::all_of(top.stored, [](const auto& column) { return column.has_value(); });
  return top;
}

Delta ChangeAtTop(Deriver& deriver, const Top& top, const std::string& stored,
                  int64_t stored_rows) {
  const Delta of_child = deriver.Change(top.step->children[0]);
  if (of_child.empty()) return {};
  TopChange change(deriver, top, stored, stored_rows);
  return top.folds ? change.Folded(of_child) : change.Recomputed(of_child);
}

}  // namespace tarn::dynamic
