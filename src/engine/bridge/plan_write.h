#pragma once

#include <duckdb/execution/physical_plan_generator.hpp>

// Each plans a statement that writes to the lake, given the plan of its input. See bind_write.h.
namespace tarn::engine {

struct Planning {
  duckdb::ClientContext& context;
  duckdb::PhysicalPlanGenerator& planner;
};

duckdb::PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalCreateTable& create,
                                    duckdb::PhysicalOperator& input);
duckdb::PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalInsert& insert,
                                    duckdb::PhysicalOperator& input);
duckdb::PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalDelete& erase,
                                    duckdb::PhysicalOperator& input);
duckdb::PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalUpdate& update,
                                    duckdb::PhysicalOperator& input);
duckdb::PhysicalOperator& PlanWrite(Planning planning, duckdb::LogicalMergeInto& merge,
                                    duckdb::PhysicalOperator& input);

}  // namespace tarn::engine
