#pragma once

#include <duckdb/common/enums/merge_action_type.hpp>
#include <duckdb/execution/physical_operator.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tarn::engine {

// Every statement that writes is run as a MERGE. The others have one clause, with no condition.
struct WritePlan {
  using When = duckdb::MergeActionCondition;
  using Action = duckdb::MergeActionType;

  struct Clause {
    When when = When::WHEN_MATCHED;
    Action action = Action::MERGE_INSERT;
    duckdb::unique_ptr<duckdb::Expression> condition;  // Null: always.
    // The whole new row, and then any `_row_id` that it keeps. For a delete, the old row if it is
    // returned. For an error, any message.
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> values;
  };

  std::string verb;             // For plans.
  std::string table;            // For plans and messages.
  std::vector<Clause> clauses;  // A row takes the first that applies.
  // Columns of the input. Without a file, every row counts as matched.
  std::optional<duckdb::idx_t> file_column;  // NULL where the target has no row.
  duckdb::idx_t position_column = 0;
  std::optional<duckdb::idx_t> source_column;  // NULL where the source has no row.
  bool single_match = false;                   // It is an error to match a row twice.
  bool returning = false;
  // Called only if the statement runs, before any of its scans. Returns the rows that it changed.
  std::function<int64_t(duckdb::ClientContext& context, WritePlan& plan)> start;
};

// Feeds the rows of `input` to the RowChange of the running Statement, which it does not finish.
// `types` are those of the statement's result.
duckdb::PhysicalOperator& MakeWriteOperator(duckdb::ClientContext& context,
                                            duckdb::PhysicalPlanGenerator& planner, WritePlan plan,
                                            duckdb::vector<duckdb::LogicalType> types,
                                            duckdb::PhysicalOperator& input);

}  // namespace tarn::engine
