#include "maintenance/turns.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/units.h"
#include "maintenance/files.h"
#include "state/state.h"

namespace tarn::maintenance {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPoll = 2ms;
constexpr Duration kLongWait = 10min;

Hold WaitFor(const catalog::Lake& lake, const std::string& name, Duration deadline,
             const std::stop_token& stop) {
  while (true) {
    if (Hold hold = lake.state.upkeep().TryLock(name)) return hold;
    if (stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    if (lake.env.clock.Monotonic() >= deadline) return nullptr;
    lake.env.clock.Sleep(kPoll, stop);
  }
}

std::string ClaimOf(const iceberg::Metadata& table) { return "rewrite/" + UpkeepKey(table); }

}  // namespace

std::optional<std::string> FindJob(const catalog::Lake& lake, const iceberg::Metadata& table) {
  std::optional<std::string> mirror = table.Property(kMirrorProperty);
  return mirror && lake.state.FindJob({kMirrorKind, *mirror}) ? mirror : std::nullopt;
}

bool HasRunningJob(const catalog::Lake& lake, const iceberg::Metadata& table) {
  const std::optional<std::string> mirror = table.Property(kMirrorProperty);
  return mirror && lake.state.IsRunning({kMirrorKind, *mirror});
}

bool IsFedByQueue(const catalog::Lake& lake, const iceberg::Metadata& table) {
  return std::ranges::any_of(table.properties, [&](const auto& property) {
    const std::string& key = property.first;
    return key.starts_with(kQueueProperty) &&
           lake.state.FindJob({kQueueKind, key.substr(kQueueProperty.size())});
  });
}

bool IsDynamic(const catalog::Lake& lake, const iceberg::Metadata& table) {
  const std::optional<std::string> id = table.Property(kDynamicProperty);
  return id && lake.state.FindJob({kDynamicKind, *id});
}

// Only a mirror cuts tags, so the owner of another's table must be able to ask for longer history.
bool HasShortHistory(const catalog::Lake& lake, const iceberg::Metadata& table) {
  return FindJob(lake, table) || (!table.Property("history.expire.max-snapshot-age-ms") &&
                                  (IsFedByQueue(lake, table) || IsDynamic(lake, table)));
}

Hold TakeTurn(const catalog::Lake& lake, const std::string& job, Duration patience,
              const std::stop_token& stop) {
  const Duration deadline = lake.env.clock.Monotonic() + patience;
  // Without the queue, a busy job would take its next turn before any other saw the last one end.
  const Hold queue = WaitFor(lake, "queue/" + job, deadline, stop);
  return WaitFor(lake, "turn/" + job, deadline, stop);
}

Hold TakeTurn(const catalog::Lake& lake, const iceberg::Metadata& table,
              const std::stop_token& stop) {
  const bool dynamic = IsDynamic(lake, table);
  const auto job = dynamic ? table.Property(kDynamicProperty) : FindJob(lake, table);
  if (!job) return nullptr;
  if (Hold turn = TakeTurn(lake, *job, kLongWait, stop)) return turn;
  throw Error(Code::kConflict, "{} has been making one commit for {}; try again later",
              dynamic ? "the dynamic table's refresh" : "the mirror " + *job,
              FormatDuration(kLongWait));
}

Hold TryToClaim(const catalog::Lake& lake, const iceberg::Metadata& table) {
  return lake.state.upkeep().TryLock(ClaimOf(table));
}

Hold Claim(const catalog::Lake& lake, const iceberg::Metadata& table, const std::stop_token& stop) {
  const Duration deadline = lake.env.clock.Monotonic() + kLongWait;
  if (Hold claim = WaitFor(lake, ClaimOf(table), deadline, stop)) return claim;
  throw Error(Code::kConflict,
              "another process has been rewriting the files in {} for {}; try again later",
              table.location, FormatDuration(kLongWait));
}

}  // namespace tarn::maintenance
