#include "sql/dynamic/tables.h"

#include <array>
#include <chrono>

#include "base/error.h"
#include "dynamic/status.h"
#include "sql/rows.h"

namespace tarn::sql {
namespace {

using enum table::TypeKind;
using table::Literal;

Literal Seconds(std::optional<Duration> duration) {
  return duration ? Literal(std::chrono::duration<double>(*duration).count()) : Literal();
}

table::Row ToRow(const dynamic::Status& status) {
  const dynamic::Record& record = status.record;
  const std::optional<dynamic::Progress>& known =
      status.progress ? status.progress : record.progress;
  const std::string obstacle = known ? known->obstacle : "";
  const auto mode = [](bool full) { return Literal(std::string(full ? "full" : "incremental")); };
  const bool refreshed = record.refreshed != Instant();
  return MakeRow(
      {status.entry.label(), status.state, LagText(status.entry.definition.target_lag),
       known ? mode(!obstacle.empty()) : Literal(), TextOrNull(obstacle), Seconds(status.lag),
       refreshed ? Literal(int64_t{record.refreshed.time_since_epoch().count()}) : Literal(),
       refreshed ? mode(record.full) : Literal(), TextOrNull(record.reason),
       refreshed ? Seconds(record.duration) : Literal(), TextOrNull(record.error),
       status.entry.definition.query});
}

}  // namespace

engine::SystemTable DynamicTables(const catalog::Lake& lake) {
  const auto read = [&lake](const table::Predicate& /*filter*/) {
    Rows rows;
    for (const dynamic::Status& status : dynamic::ReadStatuses(lake)) rows.push_back(ToRow(status));
    return rows;
  };
  const Columns columns = {{"table_name", kString},
                           {"state", kString},
                           {"target_lag", kString},
                           {"refresh_mode", kString},
                           {"reason", kString},
                           {"lag", kDouble},
                           {"last_refresh", kTimestampTz},
                           {"last_refresh_mode", kString},
                           {"last_refresh_reason", kString},
                           {"last_refresh_seconds", kDouble},
                           {"last_error", kString},
                           {"query", kString}};
  return {"dynamic_tables", table::MakeRowsTable(MakeSchema(columns), read)};
}

std::string LagText(std::optional<Duration> target_lag) {
  using namespace std::chrono_literals;
  if (!target_lag) return "DOWNSTREAM";
  const std::array<std::pair<Duration, const char*>, 4> units = {
      {{24h, "day"}, {1h, "hour"}, {1min, "minute"}, {1s, "second"}}};
  for (const auto& [unit, name] : units) {
    if (*target_lag % unit != Duration()) continue;
    return Format("{} {}{}", *target_lag / unit, name, *target_lag == unit ? "" : "s");
  }
  return Format("{} seconds", std::chrono::duration<double>(*target_lag).count());
}

}  // namespace tarn::sql
