#include "engine/bridge/bind_write.h"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/main/database.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_update.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "engine/bridge/errors.h"
#include "engine/bridge/mend_merge.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/struct_members.h"
#include "engine/bridge/table_entry.h"
#include "engine/bridge/table_scan.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::LogicalOperator;
using duckdb::TableCatalogEntry;
using ColumnRef = duckdb::BoundColumnRefExpression;
using ExpressionPtr = duckdb::unique_ptr<duckdb::Expression>;
using Expressions = duckdb::vector<ExpressionPtr>;
using Kind = duckdb::LogicalOperatorType;

// Returns the table to scan.
std::shared_ptr<const table::Table> StartChange(ClientContext& context, TableCatalogEntry& table,
                                                table::Operation operation) {
  Statement& statement = Statement::Of(context);
  CheckStored(table);
  if (statement.change) {
    throw Error(Code::kUnsupported, "one statement can change only one of the lake's tables");
  }
  statement.change = statement.tables().Change(table.schema.name, table.name, operation);
  std::shared_ptr<const table::Table> target = statement.change->Target();
  if (target->schema().fields != LakeSchema(table)->fields) {
    throw Error(Code::kInvalid,
                "cannot change {}.{}: the statement reads a version of it with other columns",
                table.schema.name, table.name);
  }
  return target;
}

duckdb::LogicalGet* FindScan(LogicalOperator& plan, idx_t index) {
  if (plan.type == Kind::LOGICAL_GET && plan.Cast<duckdb::LogicalGet>().table_index == index) {
    return &plan.Cast<duckdb::LogicalGet>();
  }
  for (const auto& child : plan.children) {
    if (duckdb::LogicalGet* found = FindScan(*child, index)) return found;
  }
  return nullptr;
}

// Makes expressions over the input of an operator that changes a table.
class Target {
 public:
  // `file` refers to the target's scan. `projection`, if any, lies directly below the operator.
  Target(ClientContext& context, LogicalOperator& write, TableCatalogEntry& table,
         table::Operation operation, const duckdb::Expression& file,
         duckdb::LogicalProjection* projection)
      : table_(table),
        scan_(FindScan(write, file.Cast<ColumnRef>().binding.table_index)),
        projection_(projection) {
    TARN_CHECK(scan_ != nullptr);
    StoredTable& source = scan_->bind_data->Cast<BoundScan>().source;
    source.table = StartChange(context, table, operation);
    lineage_ = source.table->HasLineage();
  }

  ExpressionPtr Column(duckdb::column_t column, const duckdb::LogicalType& type) {
    const auto& scanned = scan_->GetColumnIds();
    idx_t place = 0;
    while (place < scanned.size() && scanned[place].GetPrimaryIndex() != column) ++place;
    if (place == scanned.size()) scan_->AddColumnId(column);
    return PassUp(
        duckdb::make_uniq<ColumnRef>(type, duckdb::ColumnBinding(scan_->table_index, place)));
  }

  Expressions OldRow() { return Fill(Expressions(table_.GetColumns().PhysicalColumnCount())); }

  Expressions UpdatedRow(const duckdb::vector<duckdb::PhysicalIndex>& columns, Expressions values,
                         const Expressions& defaults) {
    Expressions row(defaults.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const bool is_default =
          values[i]->GetExpressionType() == duckdb::ExpressionType::VALUE_DEFAULT;
      row[columns[i].index] =
          is_default ? defaults[columns[i].index]->Copy() : std::move(values[i]);
    }
    row = Fill(std::move(row));
    if (lineage_) row.push_back(Column(kTargetRowIdColumn, duckdb::LogicalType::BIGINT));
    return row;
  }

  // DuckDB works out every clause's values for every row, so one could fail on a row that it does
  // not apply to. This moves the work from the projection into `value`.
  void Defer(ExpressionPtr& value) {
    if (value->GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) return;
    ExpressionPtr& work = projection_->expressions[value->Cast<ColumnRef>().binding.column_index];
    if (work->GetExpressionClass() == duckdb::ExpressionClass::BOUND_COLUMN_REF) return;
    value = std::move(work);
    work = duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(false));
    duckdb::ExpressionIterator::VisitExpressionMutable<ColumnRef>(
        value,
        [&](ColumnRef& /*column*/, ExpressionPtr& place) { place = PassUp(std::move(place)); });
  }

 private:
  Expressions Fill(Expressions row) {
    for (idx_t i = 0; i < row.size(); ++i) {
      if (!row[i]) row[i] = Column(i, table_.GetColumn(duckdb::LogicalIndex(i)).Type());
    }
    return row;
  }

  ExpressionPtr PassUp(ExpressionPtr column) {
    if (projection_ == nullptr) return column;
    Expressions& passed = projection_->expressions;
    idx_t place = 0;
    while (place < passed.size() && !passed[place]->Equals(*column)) ++place;
    if (place == passed.size()) passed.push_back(std::move(column));
    return duckdb::make_uniq<ColumnRef>(passed[place]->return_type,
                                        duckdb::ColumnBinding(projection_->table_index, place));
  }

  TableCatalogEntry& table_;
  duckdb::LogicalGet* scan_;
  duckdb::LogicalProjection* projection_;
  bool lineage_ = false;
};

void Bind(ClientContext& context, duckdb::LogicalInsert& insert) {
  StartChange(context, insert.table, table::Operation::kInsert);
}

void Bind(ClientContext& context, duckdb::LogicalDelete& erase) {
  Target target(context, erase, erase.table, table::Operation::kDelete, *erase.expressions[0],
                nullptr);
  if (!erase.return_chunk) return;
  for (ExpressionPtr& value : target.OldRow()) erase.expressions.push_back(std::move(value));
}

void Bind(ClientContext& context, duckdb::LogicalUpdate& update) {
  auto& projection = update.children[0]->Cast<duckdb::LogicalProjection>();
  Target target(context, update, update.table, table::Operation::kUpdate,
                *projection.expressions.back(), &projection);
  Expressions row = target.UpdatedRow(update.columns, std::exchange(update.expressions, {}),
                                      update.bound_defaults);
  update.expressions.push_back(target.Column(kTargetFileColumn, duckdb::LogicalType::VARCHAR));
  update.expressions.push_back(target.Column(kTargetPositionColumn, duckdb::LogicalType::BIGINT));
  for (ExpressionPtr& value : row) update.expressions.push_back(std::move(value));
}

Expressions InsertedRow(duckdb::BoundMergeIntoAction& action, const Expressions& defaults) {
  if (action.column_index_map.empty()) return std::move(action.expressions);
  Expressions row;
  for (idx_t i = 0; i < defaults.size(); ++i) {
    const idx_t given = action.column_index_map[duckdb::PhysicalIndex(i)];
    row.push_back(given == duckdb::DConstants::INVALID_INDEX
                      ? defaults[i]->Copy()
                      : std::move(action.expressions[given]));
  }
  return row;
}

void Bind(ClientContext& context, duckdb::LogicalMergeInto& merge) {
  using Action = duckdb::MergeActionType;
  auto& projection = merge.children[0]->Cast<duckdb::LogicalProjection>();
  Target target(context, merge, merge.table, table::Operation::kMerge,
                *projection.expressions[merge.row_id_start], &projection);
  for (auto& [when, actions] : merge.actions) {
    for (auto& action : actions) {
      Expressions& values = action->expressions;
      for (ExpressionPtr& value : values) target.Defer(value);
      if (action->action_type == Action::MERGE_UPDATE) {
        values =
            target.UpdatedRow(action->columns, std::exchange(values, {}), merge.bound_defaults);
      } else if (action->action_type == Action::MERGE_INSERT) {
        values = InsertedRow(*action, merge.bound_defaults);
      } else if (action->action_type == Action::MERGE_DELETE && merge.return_chunk) {
        values = target.OldRow();
      }
    }
  }
}

template <typename Write>
void BindIf(ClientContext& context, LogicalOperator& plan) {
  if (plan.type != Write::TYPE) return;
  auto& write = plan.Cast<Write>();
  if (LakeSchema(write.table) == nullptr) return;
  CheckKeepsMembers(*write.children[0], write.table.schema.name + "." + write.table.name);
  Bind(context, write);
}

void Visit(ClientContext& context, LogicalOperator& plan) {
  // What these hold has been through a planner of its own.
  if (plan.type == Kind::LOGICAL_PREPARE || plan.type == Kind::LOGICAL_EXECUTE) return;
  if (plan.type == Kind::LOGICAL_MERGE_INTO) MendMerge(plan.Cast<duckdb::LogicalMergeInto>());
  BindIf<duckdb::LogicalInsert>(context, plan);
  BindIf<duckdb::LogicalDelete>(context, plan);
  BindIf<duckdb::LogicalUpdate>(context, plan);
  BindIf<duckdb::LogicalMergeInto>(context, plan);
  for (const auto& child : plan.children) Visit(context, *child);
}

}  // namespace

void RegisterWriteBinding(duckdb::DatabaseInstance& database) {
  duckdb::PlannerExtension extension;
  extension.post_bind_function = [](duckdb::PlannerExtensionInput& input,
                                    duckdb::BoundStatement& statement) {
    if (statement.plan) GuardedBind([&] { Visit(input.context, *statement.plan); });
  };
  duckdb::PlannerExtension::Register(database.config, extension);
}

}  // namespace tarn::engine
