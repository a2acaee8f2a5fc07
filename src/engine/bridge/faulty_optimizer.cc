#include "engine/bridge/faulty_optimizer.h"

#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/statement/set_statement.hpp>

#include "base/text.h"

namespace tarn::engine {
namespace {

constexpr auto kFaulty = duckdb::OptimizerType::TOP_N_WINDOW_ELIMINATION;

}  // namespace

void DisableFaultyOptimizer(duckdb::DBConfig& config) {
  config.options.disabled_optimizers.insert(kFaulty);
}

void KeepFaultyOptimizerOff(duckdb::unique_ptr<duckdb::SQLStatement>& statement) {
  using duckdb::make_uniq;
  if (statement->type != duckdb::StatementType::SET_STATEMENT) return;
  auto& set = statement->Cast<duckdb::SetStatement>();
  if (set.scope == duckdb::SetScope::VARIABLE || ToLower(set.name) != "disabled_optimizers") return;
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> parts;
  if (set.set_type == duckdb::SetType::SET) {
    parts.push_back(std::move(set.Cast<duckdb::SetVariableStatement>().value));
  }
  const duckdb::Value last("," + duckdb::OptimizerTypeToString(kFaulty));
  parts.push_back(make_uniq<duckdb::ConstantExpression>(last));
  auto changed = make_uniq<duckdb::SetVariableStatement>(
      set.name, make_uniq<duckdb::FunctionExpression>("concat", std::move(parts)), set.scope);
  changed->query = set.query;
  statement = std::move(changed);
}

}  // namespace tarn::engine
