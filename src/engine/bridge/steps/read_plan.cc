#include "engine/bridge/steps/read_plan.h"

#include <algorithm>
#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_window_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>
#include <map>

#include "base/error.h"
#include "engine/bridge/steps/operators.h"
#include "engine/bridge/table_scan.h"
#include "engine/bridge/types.h"

namespace tarn::engine {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::LogicalType;
using Kind = Step::Kind;
using enum duckdb::LogicalOperatorType;

constexpr size_t kMaxSteps = 500;  // A common table expression counts once for each use.

struct Obstacle {
  std::string text;
};

Step::Column ColumnOf(const LogicalType& type) { return {type.ToString(), type.IsNested()}; }

bool IsExactNumber(const LogicalType& type) {
  return type.IsIntegral() || type.id() == duckdb::LogicalTypeId::DECIMAL;
}

// It gives the same number, or fails.
bool KeepsNumber(const duckdb::BoundCastExpression& cast) {
  const auto scale = [](const LogicalType& type) {
    return type.IsIntegral() ? 0 : duckdb::DecimalType::GetScale(type);
  };
  const LogicalType& from = cast.child->return_type;
  return !cast.try_cast && IsExactNumber(from) && IsExactNumber(cast.return_type) &&
         scale(from) <= scale(cast.return_type);
}

std::optional<size_t> PlaceIn(Operator& op, const duckdb::ColumnBinding& binding) {
  const auto bindings = op.GetColumnBindings();
  const auto found = std::find(bindings.begin(), bindings.end(), binding);
  return found == bindings.end() ? std::nullopt : std::optional<size_t>(found - bindings.begin());
}

std::optional<size_t> PlaceIn(Operator& op, const Expression& value) {
  if (value.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return std::nullopt;
  return PlaceIn(op, value.Cast<duckdb::BoundColumnRefExpression>().binding);
}

// The place, below a run of maps, of what `op` has at `place`.
std::optional<size_t> SourceOf(Operator& op, std::optional<size_t> place) {
  if (!place || !IsMap(op)) return place;
  Operator& child = *op.children[0];
  if (op.type != LOGICAL_PROJECTION) {
    return SourceOf(child, PlaceIn(child, op.GetColumnBindings()[*place]));
  }
  const Expression* value = op.expressions[*place].get();
  while (value->GetExpressionClass() == ExpressionClass::BOUND_CAST &&
         KeepsNumber(value->Cast<duckdb::BoundCastExpression>())) {
    value = value->Cast<duckdb::BoundCastExpression>().child.get();
  }
  return SourceOf(child, PlaceIn(child, *value));
}

Fold FoldOf(const duckdb::BoundAggregateExpression& aggregate) {
  const std::string& name = aggregate.function.name;
  if (name == "count_star") return aggregate.filter ? Fold::kCount : Fold::kRows;
  if (aggregate.IsDistinct() || aggregate.children.size() != 1) return Fold::kNone;
  if (name == "count") return Fold::kCount;
  if (name == "sum" && IsExactNumber(aggregate.return_type)) return Fold::kSum;
  if (aggregate.return_type.IsNested()) return Fold::kNone;
  if (name == "min") return Fold::kMin;
  return name == "max" ? Fold::kMax : Fold::kNone;
}

// The name of a function in `value` that may give another result for the same arguments, if any.
std::string FindDrifting(const Expression& value) {
  std::string found;
  duckdb::ExpressionIterator::EnumerateChildren(value, [&](const Expression& child) {
    if (found.empty()) found = FindDrifting(child);
  });
  if (!found.empty() || value.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return found;
  const auto& call = value.Cast<duckdb::BoundFunctionExpression>();
  const std::string& name = call.function.name;
  if (name == "error") return "";
  if (call.function.GetStability() != duckdb::FunctionStability::CONSISTENT ||
      name.starts_with("current_local") || (name == "age" && call.children.size() == 1)) {
    return name;
  }
  const auto* lambda = dynamic_cast<const duckdb::ListLambdaBindData*>(call.bind_info.get());
  return lambda != nullptr && lambda->lambda_expr ? FindDrifting(*lambda->lambda_expr) : "";
}

const BoundScan* ScanOf(const Operator& op) {
  if (op.type != LOGICAL_GET) return nullptr;
  return dynamic_cast<const BoundScan*>(op.Cast<duckdb::LogicalGet>().bind_data.get());
}

std::string Calls(const std::string& function) {
  return Format("it calls {}(), whose result changes by itself", function);
}

// Why `op` may give other rows while the stored tables stay the same, if it may.
std::string DriftOf(Operator& op) {
  if (op.type == LOGICAL_SAMPLE) return "it takes a sample";
  if (op.type == LOGICAL_GET) {
    auto& get = op.Cast<duckdb::LogicalGet>();
    const std::string& name = get.function.name;
    if (get.extra_info.sample_options) return "it takes a sample";
    if (ScanOf(op) == nullptr && name != "range" && name != "generate_series" && name != "unnest") {
      return "it reads something other than Iceberg tables, whose changes are not known";
    }
  }
  std::string function;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(op,
                                                       [&](duckdb::unique_ptr<Expression>* value) {
                                                         if (function.empty())
                                                           function = FindDrifting(**value);
                                                       });
  return function.empty() ? "" : Calls(function);
}

bool ReadsTables(const Operator& op) {
  return ScanOf(op) != nullptr || op.type == LOGICAL_CTE_REF ||
         std::ranges::any_of(op.children, [](const auto& child) { return ReadsTables(*child); });
}

// Whether `op` takes its rows in the order in which they come.
bool FollowsOrder(const Operator& op) {
  return std::ranges::any_of(op.expressions, [](const auto& value) {
    if (const auto* window = dynamic_cast<const duckdb::BoundWindowExpression*>(value.get())) {
      return window->orders.empty();
    }
    const auto* call = dynamic_cast<const duckdb::BoundAggregateExpression*>(value.get());
    return call != nullptr && IsFickle(*call) && !call->order_bys && call->function.name != "sum" &&
           call->function.name != "avg";
  });
}

std::string NameOf(const Operator& op) {
  static const std::map<duckdb::LogicalOperatorType, std::string> kNames = {
      {LOGICAL_LIMIT, "LIMIT or OFFSET"},
      {LOGICAL_EXCEPT, "EXCEPT"},
      {LOGICAL_INTERSECT, "INTERSECT"},
      {LOGICAL_RECURSIVE_CTE, "WITH RECURSIVE"},
      {LOGICAL_PIVOT, "PIVOT"},
      {LOGICAL_ASOF_JOIN, "an ASOF join"},
      {LOGICAL_POSITIONAL_JOIN, "a POSITIONAL join"},
      {LOGICAL_DEPENDENT_JOIN, "a correlated subquery or a lateral join"},
      {LOGICAL_DELIM_JOIN, "a correlated subquery or a lateral join"}};
  const auto known = kNames.find(op.type);
  return known != kNames.end() ? known->second : op.GetName();
}

class TreeReader {
 public:
  TreeReader(const std::vector<OperatorPtr*>& operators, std::map<const Operator*, size_t> inputs)
      : inputs_(std::move(inputs)) {
    for (size_t i = 0; i < operators.size(); ++i) {
      Operator& op = **operators[i];
      numbers_[&op] = i;
      if (op.type != LOGICAL_MATERIALIZED_CTE) continue;
      common_[op.Cast<duckdb::LogicalCTE>().table_index] = op.children[0].get();
    }
  }

  Step Read(Operator& op) {
    if (++steps_ > kMaxSteps) throw Obstacle{Format("it has over {} steps", kMaxSteps)};
    Step step{.kind = Kind::kConstant, .number = numbers_.at(&op)};
    for (const LogicalType& type : op.types) {
      if (type.id() == duckdb::LogicalTypeId::VARCHAR &&
          !duckdb::StringType::GetCollation(type).empty()) {
        throw Obstacle{"it has a column with COLLATE"};
      }
      step.columns.push_back(ColumnOf(type));
    }
    if (!ReadsTables(op)) return step;
    if (op.type == LOGICAL_MATERIALIZED_CTE) return Read(*op.children[1]);
    if (op.type == LOGICAL_CTE_REF) {
      return Read(*common_.at(op.Cast<duckdb::LogicalCTERef>().cte_index));
    }
    if (IsMap(op)) return ReadMap(op, std::move(step));
    Classify(op, step);
    const size_t sorts = sorts_;
    for (const OperatorPtr& child : op.children) step.children.push_back(Read(*child));
    if (sorts_ > sorts && FollowsOrder(op)) {
      throw Obstacle{"it relies on a subquery's ORDER BY; put that in the aggregate, or in OVER"};
    }
    if (op.type != LOGICAL_UNION || op.Cast<duckdb::LogicalSetOperation>().setop_all) return step;
    Step distinct{.columns = step.columns};
    MakeDistinct(distinct);
    distinct.children.push_back(std::move(step));
    return distinct;
  }

 private:
  Step ReadMap(Operator& top, Step step) {
    step.kind = Kind::kMap;
    for (size_t i = 0; i < step.columns.size(); ++i) step.columns[i].source = SourceOf(top, i);
    for (const Operator* op = &top; IsMap(*op); op = op->children[0].get()) {
      step.filters = step.filters || op->type == LOGICAL_FILTER || op->type == LOGICAL_UNNEST;
      if (op->type == LOGICAL_ORDER_BY) ++sorts_;
    }
    step.children.push_back(Read(*BelowMaps(top)));
    return step;
  }

  void Classify(Operator& op, Step& step) const {
    switch (op.type) {
      case LOGICAL_GET:
        if (!inputs_.contains(&op)) throw Obstacle{"it gives a table to a function"};
        return ReadScan(op.Cast<duckdb::LogicalGet>(), step);
      case LOGICAL_UNION:
        step.kind = Kind::kUnion;
        return;
      case LOGICAL_CROSS_PRODUCT:
        step.kind = Kind::kInnerJoin;
        return;
      case LOGICAL_COMPARISON_JOIN:
      case LOGICAL_ANY_JOIN:
        return ReadJoin(op.Cast<duckdb::LogicalJoin>().join_type, step);
      case LOGICAL_DISTINCT:
        return ReadDistinct(op.Cast<duckdb::LogicalDistinct>(), step);
      case LOGICAL_AGGREGATE_AND_GROUP_BY:
        return ReadGroup(op.Cast<duckdb::LogicalAggregate>(), step);
      case LOGICAL_WINDOW:
        return ReadWindow(op, step);
      default:
        throw Obstacle{"it has " + NameOf(op)};
    }
  }

  void ReadScan(duckdb::LogicalGet& get, Step& step) const {
    step.kind = Kind::kScan;
    step.input = inputs_.at(&get);
    for (size_t i = 0; i < step.columns.size(); ++i) {
      const duckdb::column_t id = get.GetColumnIds()[i].GetPrimaryIndex();
      if (!duckdb::IsVirtualColumn(id)) step.columns[i].source = id;
    }
  }

  static void ReadJoin(duckdb::JoinType type, Step& step) {
    using enum duckdb::JoinType;
    if (type == MARK || type == SINGLE) throw Obstacle{"it has a subquery in an expression"};
    if (type != INNER && type != LEFT) {
      throw Obstacle{Format("it has a {} join", type == OUTER ? "FULL" : JoinTypeToString(type))};
    }
    step.kind = type == INNER ? Kind::kInnerJoin : Kind::kLeftJoin;
  }

  static void TakeKeys(Step& step, size_t count) {
    for (size_t i = 0; i < count; ++i) step.keys.emplace_back(step.columns[i]).source = i;
  }

  static void MakeDistinct(Step& step) {
    step.kind = Kind::kDistinct;
    TakeKeys(step, step.columns.size());
  }

  static void ReadDistinct(duckdb::LogicalDistinct& distinct, Step& step) {
    if (distinct.distinct_type != duckdb::DistinctType::DISTINCT) {
      throw Obstacle{"it has DISTINCT ON; write QUALIFY row_number() OVER (…) = 1"};
    }
    if (distinct.distinct_targets.size() != step.columns.size()) {
      throw Obstacle{"it has DISTINCT, and ORDER BY something that it does not select"};
    }
    MakeDistinct(step);
  }

  static void ReadGroup(const duckdb::LogicalAggregate& group, Step& step) {
    if (group.grouping_sets.size() > 1 || !group.grouping_functions.empty()) {
      throw Obstacle{"it has ROLLUP, CUBE or GROUPING SETS"};
    }
    step.kind = Kind::kGroup;
    TakeKeys(step, group.groups.size());
    for (const auto& expression : group.expressions) {
      const auto& aggregate = expression->Cast<duckdb::BoundAggregateExpression>();
      const std::string& name = aggregate.function.name;
      if (name == "reservoir_quantile") throw Obstacle{"it calls reservoir_quantile()"};
      step.folds.push_back(FoldOf(aggregate));
      step.fickle = step.fickle || IsFickle(aggregate);
    }
  }

  static void ReadWindow(Operator& op, Step& step) {
    const auto& first = op.expressions[0]->Cast<duckdb::BoundWindowExpression>();
    for (const auto& expression : op.expressions) {
      const auto& window = expression->Cast<duckdb::BoundWindowExpression>();
      if (window.GetExpressionType() != duckdb::ExpressionType::WINDOW_ROW_NUMBER ||
          !window.arg_orders.empty()) {
        throw Obstacle{"it has a window function other than row_number()"};
      }
      if (window.partitions.empty()) throw Obstacle{"it has row_number() with no PARTITION BY"};
      if (!window.PartitionsAreEquivalent(first)) {
        throw Obstacle{"its row numbers differ in their PARTITION BY"};
      }
    }
    step.kind = Kind::kWindow;
    step.fickle = true;
    for (const auto& key : first.partitions) {
      step.keys.emplace_back(ColumnOf(key->return_type)).source = PlaceIn(op, *key);
    }
  }

  std::map<const Operator*, size_t> inputs_;
  std::map<const Operator*, size_t> numbers_;
  std::map<duckdb::idx_t, Operator*> common_;
  size_t steps_ = 0;
  size_t sorts_ = 0;
};

// Compaction moves rows, and changes nothing else.
bool ReadsPlaces(const duckdb::LogicalGet& get, Plan::Input& input) {
  bool places = false;
  for (const duckdb::ColumnIndex& column : get.GetColumnIds()) {
    const duckdb::column_t id = column.GetPrimaryIndex();
    if (!duckdb::IsVirtualColumn(id)) {
      input.columns.push_back(id);
    } else if (id != duckdb::COLUMN_IDENTIFIER_EMPTY) {
      places = true;
    }
  }
  return places;
}

}  // namespace

Plan ReadPlan(duckdb::ClientContext& context, const std::string& query) {
  BoundQuery bound = BindQuery(context, nullptr, query);
  Plan plan;
  for (size_t i = 0; i < bound.names.size(); ++i) {
    const LogicalType& type = bound.types[i];
    plan.columns.push_back({.name = bound.names[i], .type = FromDuckDb(type, bound.names[i])});
    plan.lossless.push_back(type.IsIntegral() || ToDuckDb(plan.columns.back().type) == type);
  }
  const std::vector<OperatorPtr*> operators = ListOperators(bound.plan);
  std::map<const Operator*, size_t> inputs;
  for (OperatorPtr* slot : operators) {
    Operator& op = **slot;
    if (plan.obstacle.empty()) plan.obstacle = DriftOf(op);
    const BoundScan* scan = ScanOf(op);
    if (scan == nullptr) continue;
    inputs[&op] = plan.inputs.size();
    if (ReadsPlaces(op.Cast<duckdb::LogicalGet>(), plan.inputs.emplace_back(scan->source))) {
      plan.obstacle = "it reads a hidden column such as _file or _pos";
    }
  }
  if (plan.obstacle.empty() && !bound.drifting.empty()) plan.obstacle = Calls(bound.drifting);
  plan.drifts = !plan.obstacle.empty();
  try {
    if (!plan.drifts) plan.root = TreeReader(operators, std::move(inputs)).Read(*bound.plan);
  } catch (const Obstacle& obstacle) {
    plan.obstacle = obstacle.text;
  }
  return plan;
}

}  // namespace tarn::engine
