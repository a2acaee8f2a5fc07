#include "source/postgres/slot.h"

#include <algorithm>
#include <map>

namespace tarn::source::postgres {

std::optional<SlotState> FindSlot(Connection& connection, const std::string& name) {
  const Rows rows = connection.Query(Format(
      "SELECT confirmed_flush_lsn, restart_lsn, active, to_json(s) ->> 'wal_status' = 'lost', "
      "to_json(s) ->> 'failover' = 'true' "
      "FROM pg_replication_slots s WHERE slot_name = {}",
      QuoteText(name)));
  if (rows.size() == 0) return std::nullopt;
  return SlotState{.confirmed = rows.Lsn(0, 0),
                   .restart = rows.Lsn(0, 1),
                   .lost = rows.IsNull(0, 0) || rows.IsNull(0, 1) || rows.Boolean(0, 3),
                   .active = rows.Boolean(0, 2),
                   .failover = rows.Boolean(0, 4)};
}

Retention MeasureSlot(Connection& connection, const std::string& name) {
  const Rows rows = connection.Query(
      Format("SELECT (SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots "
             "        WHERE slot_name = {}), "
             "pg_size_bytes(current_setting('max_slot_wal_keep_size', true))",
             QuoteText(name)));
  return {.bytes = rows.Integer(0, 0), .limit_bytes = std::max<int64_t>(rows.Integer(0, 1), 0)};
}

std::optional<SlotState> AwaitFreeSlot(Connection& connection, const std::string& name) {
  constexpr int kTries = 250;
  for (int i = 0; i < kTries; ++i) {
    const std::optional<SlotState> slot = FindSlot(connection, name);
    if (!slot || !slot->active) return slot;
    connection.Query("SELECT pg_sleep(0.02)");
  }
  throw Error(Code::kUnavailable,
              "replication slot {} is in use by another connection; if that does not end, find it "
              "in pg_replication_slots.active_pid",
              name);
}

std::string TemporarySlotName(Connection& connection) {
  return "tarn_temporary_" + connection.Query("SELECT pg_backend_pid()").Text(0, 0);
}

bool HasDecodingFixes(int server_version) {
  const std::map<int, int> first_safe_minor{{13, 21}, {14, 18}, {15, 13}, {16, 9}, {17, 5}};
  const auto found = first_safe_minor.find(server_version / 10000);
  if (found == first_safe_minor.end()) return server_version >= 180000;
  return server_version % 10000 >= found->second;
}

}  // namespace tarn::source::postgres
