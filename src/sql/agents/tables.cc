#include "sql/agents/tables.h"

#include "base/error.h"
#include "mirror/agents/registry.h"
#include "mirror/mirror.h"
#include "sql/rows.h"

namespace tarn::sql {
namespace {

using enum table::TypeKind;
using mirror::agents::Description;

std::vector<Description> DescribeAll(const catalog::Lake& lake) {
  std::vector<Description> all;
  for (const std::string& name : mirror::agents::List(lake)) {
    try {
      all.push_back(mirror::agents::Describe(lake, name));
    } catch (const Error& error) {
      if (error.code() != Code::kNotFound) throw;  // Else it has just been dropped.
    }
  }
  return all;
}

}  // namespace

engine::SystemTable Agents(const catalog::Lake& lake) {
  const Columns columns = {
      {"name", kString},         {"state", kString},          {"host", kString},
      {"version", kString},      {"last_seen", kTimestampTz}, {"mirrors", kLong},
      {"created", kTimestampTz}, {"error", kString},
  };
  const auto read = [&lake](const table::Predicate& /*filter*/) {
    Rows rows;
    for (const auto& [name, state, created, report] : DescribeAll(lake)) {
      rows.push_back(
          MakeRow({name, state, TextOrNull(report.host), TextOrNull(report.version),
                   TimeOrNull(report.seen), int64_t{std::ssize(mirror::ListOf(lake, name))},
                   TimeOrNull(created), TextOrNull(report.error)}));
    }
    return rows;
  };
  return {"agents", table::MakeRowsTable(MakeSchema(columns), read)};
}

engine::SystemTable AgentSources(const catalog::Lake& lake) {
  const Columns columns = {{"agent", kString}, {"name", kString}, {"source", kString}};
  const auto read = [&lake](const table::Predicate& /*filter*/) {
    Rows rows;
    for (const Description& agent : DescribeAll(lake)) {
      for (const auto& [name, label] : agent.report.sources) {
        rows.push_back(MakeRow({agent.name, name, label.display}));
      }
    }
    return rows;
  };
  return {"agent_sources", table::MakeRowsTable(MakeSchema(columns), read)};
}

}  // namespace tarn::sql
