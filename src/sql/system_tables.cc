#include "sql/system_tables.h"

#include <chrono>
#include <utility>

#include "base/error.h"
#include "mirror/mirror.h"

namespace tarn::sql {
namespace {

using table::Literal;
using Rows = std::vector<std::vector<Literal>>;
using Columns = std::vector<std::pair<std::string, table::TypeKind>>;
using AddRows = void (*)(const catalog::Lake& lake, const std::string& name, Rows& rows);

Literal TextOrNull(const std::string& text) { return text.empty() ? Literal() : Literal(text); }

Literal TimeOrNull(Instant time) {
  return time == Instant() ? Literal() : Literal(int64_t{time.time_since_epoch().count()});
}

void AddMirror(const catalog::Lake& lake, const std::string& name, Rows& rows) {
  const mirror::Status status = mirror::ReadStatus(lake, name);
  Literal lag;
  if (status.lag) lag = std::chrono::duration<double>(*status.lag).count();
  rows.push_back({name, status.source, status.state, TextOrNull(status.position), lag,
                  status.retained_log_bytes, TextOrNull(status.error), status.changes,
                  status.table_commits, TimeOrNull(status.started), TimeOrNull(status.updated)});
}

void AddTables(const catalog::Lake& lake, const std::string& name, Rows& rows) {
  for (const mirror::TableStatus& table : mirror::ReadStatus(lake, name).tables) {
    rows.push_back(
        {name, table.name, table.state, table.rows, table.progress, TextOrNull(table.error)});
  }
}

void AddEvents(const catalog::Lake& lake, const std::string& name, Rows& rows) {
  for (const state::Event& event : mirror::ReadEvents(lake, name)) {
    rows.push_back({name, TimeOrNull(event.time), TextOrNull(event.object), event.kind,
                    event.message, event.count});
  }
}

engine::SystemTable OverMirrors(const catalog::Lake& lake, std::string name, const Columns& columns,
                                AddRows add_rows) {
  table::Schema schema;
  for (const auto& [column, kind] : columns) {
    schema.fields.push_back({.name = column, .type = {.kind = kind}});
  }
  const auto read = [&lake, add_rows](const table::Predicate&) {
    Rows rows;
    for (const std::string& mirror : mirror::List(lake)) {
      try {
        add_rows(lake, mirror, rows);
      } catch (const Error& error) {
        if (error.code() != Code::kNotFound) throw;  // Else it has just been dropped.
      }
    }
    std::vector<table::Row> values(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      for (Literal& literal : rows[i]) values[i].push_back({std::move(literal)});
    }
    return values;
  };
  return {std::move(name), table::MakeRowsTable(std::move(schema), read)};
}

}  // namespace

std::vector<engine::SystemTable> SystemTables(const catalog::Lake& lake) {
  using enum table::TypeKind;
  const Columns mirrors = {
      {"name", kString},         {"source", kString},       {"state", kString},
      {"position", kString},     {"lag", kDouble},          {"retained_log_bytes", kLong},
      {"last_error", kString},   {"changes", kLong},        {"table_commits", kLong},
      {"started", kTimestampTz}, {"updated", kTimestampTz},
  };
  const Columns tables = {
      {"mirror", kString}, {"table_name", kString}, {"state", kString},
      {"rows", kLong},     {"progress", kDouble},   {"error", kString},
  };
  const Columns events = {
      {"mirror", kString}, {"time", kTimestampTz}, {"table_name", kString},
      {"kind", kString},   {"message", kString},   {"count", kLong},
  };
  return {OverMirrors(lake, "mirrors", mirrors, AddMirror),
          OverMirrors(lake, "mirror_tables", tables, AddTables),
          OverMirrors(lake, "mirror_events", events, AddEvents)};
}

}  // namespace tarn::sql
