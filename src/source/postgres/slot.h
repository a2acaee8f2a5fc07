#pragma once

#include <optional>
#include <string>

#include "source/postgres/connection.h"
#include "source/source.h"

namespace tarn::source::postgres {

struct SlotState {
  Position confirmed{};  // Reading starts here at the earliest.
  Position restart{};    // The server keeps the log from here, and decodes from here again.
  bool lost = false;     // The server gave up the log that it needs.
  bool active = false;
  bool failover = false;  // Standbys may keep a copy of it.
};

std::optional<SlotState> FindSlot(Connection& connection, const std::string& name);

Retention MeasureSlot(Connection& connection, const std::string& name);

// Gives a connection that has just been closed or killed a few seconds to let go of the slot.
std::optional<SlotState> AwaitFreeSlot(Connection& connection, const std::string& name);

// A name that no other live connection uses.
std::string TemporarySlotName(Connection& connection);

// Making a slot waits for them.
inline constexpr std::string_view kAwaitingTransactions =
    "waiting for the source's open write transactions to end; they are the rows of "
    "pg_stat_activity with a backend_xid, and those of pg_prepared_xacts";

// The minor versions of May 2025 mended two ways to lose data. Advancing a slot could let VACUUM
// remove catalog rows that later changes need, and adding a table to a publication could go
// unnoticed by the decoder.
bool HasDecodingFixes(int server_version);

}  // namespace tarn::source::postgres
