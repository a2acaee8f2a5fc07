#include "engine/bridge/plan_write.h"

#include <algorithm>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/execution/operator/scan/physical_table_scan.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/operator/logical_create_table.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_update.hpp>

#include "engine/bridge/errors.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/struct_members.h"
#include "engine/bridge/table_scan.h"
#include "engine/bridge/types.h"
#include "engine/bridge/write_operator.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::PhysicalOperator;
using Action = WritePlan::Action;
using Reference = duckdb::BoundReferenceExpression;

WritePlan PlanOn(std::string verb, const duckdb::TableCatalogEntry& table, bool returning) {
  return {.verb = std::move(verb),
          .table = table.schema.name + "." + table.name,
          .returning = returning};
}

// For an UPDATE or a DELETE.
void AddOnlyClause(Action action, duckdb::LogicalOperator& write, WritePlan& plan) {
  plan.file_column = write.expressions[0]->Cast<Reference>().index;
  plan.position_column = write.expressions[1]->Cast<Reference>().index;
  WritePlan::Clause& clause = plan.clauses.emplace_back();
  clause.action = action;
  std::move(write.expressions.begin() + 2, write.expressions.end(),
            std::back_inserter(clause.values));
}

// Null if the optimiser has found that the statement needs none of the target's rows.
BoundScan* FindTargetScan(const PhysicalOperator& plan) {
  if (plan.type == duckdb::PhysicalOperatorType::TABLE_SCAN) {
    const auto& scan = plan.Cast<duckdb::PhysicalTableScan>();
    for (const duckdb::ColumnIndex& column : scan.column_ids) {
      if (column.GetPrimaryIndex() == kTargetFileColumn) return &scan.bind_data->Cast<BoundScan>();
    }
  }
  for (const PhysicalOperator& child : plan.GetChildren()) {
    if (BoundScan* found = FindTargetScan(child)) return found;
  }
  return nullptr;
}

// Whether no operator stands between `input` and its scan but the filters directly above that.
bool IsFilteredScan(const duckdb::LogicalOperator& input) {
  using Kind = duckdb::LogicalOperatorType;
  const duckdb::LogicalOperator* below = &input;
  while (below->type == Kind::LOGICAL_PROJECTION) below = below->children[0].get();
  if (below->type == Kind::LOGICAL_FILTER) below = below->children[0].get();
  return below->type == Kind::LOGICAL_GET;
}

// As in Spark, a row may match many only if the outcome cannot depend on which.
bool NeedsSingleMatch(const duckdb::LogicalMergeInto& merge) {
  const auto matched = merge.actions.find(WritePlan::When::WHEN_MATCHED);
  if (matched == merge.actions.end()) return false;
  const auto& actions = matched->second;
  return actions.size() > 1 || actions[0]->action_type != Action::MERGE_DELETE ||
         actions[0]->condition != nullptr;
}

void CastByPosition(ClientContext& context, const duckdb::vector<duckdb::LogicalType>& types,
                    const table::Schema& schema, WritePlan& plan) {
  if (schema.fields.size() != types.size()) {
    throw Error(Code::kInvalid, "{} has {} columns, but its query gives {}", plan.table,
                schema.fields.size(), types.size());
  }
  for (idx_t i = 0; i < types.size(); ++i) {
    const duckdb::LogicalType stored = ToDuckDb(schema.fields[i].type);
    CheckKeepsMembers(types[i], stored, plan.table);
    plan.clauses[0].values.push_back(duckdb::BoundCastExpression::AddCastToType(
        context, duckdb::make_uniq<Reference>(schema.fields[i].name, types[i], i), stored));
  }
}

}  // namespace

PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalCreateTable& create,
                            PhysicalOperator& input) {
  const duckdb::CreateTableInfo& info = create.info->Base();
  std::vector<table::Field> columns;
  for (const duckdb::ColumnDefinition& column : info.columns.Logical()) {
    columns.push_back({.name = column.Name(), .type = GuardedBind([&] {
                                                return FromDuckDb(column.Type(), column.Name());
                                              })});
  }
  WritePlan plan{.verb = "CREATE_TABLE", .table = create.schema.name + "." + info.table};
  plan.clauses.emplace_back();
  plan.start = [space = create.schema.name, name = info.table, columns, types = input.types](
                   ClientContext& context, WritePlan& started) {
    Statement& statement = Statement::Of(context);
    statement.change = statement.tables().Create(space, name, columns);
    CastByPosition(context, types, statement.change->Target()->schema(), started);
    return 0;
  };
  return MakeWriteOperator(planning.context, planning.planner, std::move(plan), create.types,
                           input);
}

PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalInsert& insert,
                            PhysicalOperator& input) {
  WritePlan plan = PlanOn("INSERT", insert.table, insert.return_chunk);
  auto& values = plan.clauses.emplace_back().values;
  for (const duckdb::ColumnDefinition& column : insert.table.GetColumns().Physical()) {
    const idx_t place = column.Physical().index;
    const idx_t given =
        insert.column_index_map.empty() ? place : insert.column_index_map[column.Physical()];
    if (given == duckdb::DConstants::INVALID_INDEX) {
      values.push_back(insert.bound_defaults[place]->Copy());
    } else {
      values.push_back(duckdb::make_uniq<Reference>(column.Type(), given));
    }
  }
  return MakeWriteOperator(planning.context, planning.planner, std::move(plan), insert.types,
                           input);
}

PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalDelete& erase,
                            PhysicalOperator& input) {
  WritePlan plan = PlanOn("DELETE", erase.table, erase.return_chunk);
  AddOnlyClause(Action::MERGE_DELETE, erase, plan);
  const BoundScan* scan = FindTargetScan(input);
  if (scan != nullptr && scan->exact && !plan.returning && IsFilteredScan(*erase.children[0])) {
    plan.start = [filter = scan->filter](ClientContext& context, WritePlan& /*started*/) {
      return Statement::Of(context).change->DeleteWholeFiles(filter);
    };
  }
  return MakeWriteOperator(planning.context, planning.planner, std::move(plan), erase.types, input);
}

PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalUpdate& update,
                            PhysicalOperator& input) {
  WritePlan plan = PlanOn("UPDATE", update.table, update.return_chunk);
  AddOnlyClause(Action::MERGE_UPDATE, update, plan);
  return MakeWriteOperator(planning.context, planning.planner, std::move(plan), update.types,
                           input);
}

PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalMergeInto& merge,
                            PhysicalOperator& input) {
  WritePlan plan = PlanOn("MERGE", merge.table, merge.return_chunk);
  plan.file_column = merge.row_id_start;
  plan.position_column = merge.row_id_start + 1;
  if (merge.source_marker.IsValid()) plan.source_column = merge.source_marker.GetIndex();
  plan.single_match = NeedsSingleMatch(merge);
  for (auto& [when, actions] : merge.actions) {
    for (auto& action : actions) {
      plan.clauses.push_back({.when = when,
                              .action = action->action_type,
                              .condition = std::move(action->condition),
                              .values = std::move(action->expressions)});
    }
  }
  if (FindTargetScan(input) == nullptr) {
    // Its inserts still rest on there being no match, so it conflicts with whoever adds one.
    plan.start = [](ClientContext& context, WritePlan& /*started*/) {
      Statement::Of(context).change->Target()->PlanScan({});
      return 0;
    };
  }
  return MakeWriteOperator(planning.context, planning.planner, std::move(plan), merge.types, input);
}

}  // namespace tarn::engine
