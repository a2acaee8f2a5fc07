#include "dynamic/status.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "catalog/catalog.h"
#include "dynamic/progress.h"
#include "iceberg/rows_origin.h"
#include "maintenance/files.h"
#include "state/upkeep.h"

namespace tarn::dynamic {
namespace {

// Absent if there has been none. `seen` is when the input was at its version.
std::optional<Instant> FirstChange(const iceberg::MetadataPtr& table, const InputVersion& version,
                                   Instant seen) {
  if (!table || maintenance::UpkeepKey(*table) != version.uuid) return seen;
  if (version.snapshot ? iceberg::OnlyCompactedSince(*table, *version.snapshot)
                       : !table->current_snapshot_id()) {
    return std::nullopt;
  }
  Instant first = seen;
  for (const iceberg::Snapshot* snapshot : table->Ancestors(table->current_snapshot())) {
    if (snapshot->operation != "replace") {
      first = Instant(std::chrono::milliseconds(snapshot->timestamp_ms));
    }
    if (snapshot->parent_id == version.snapshot) return first;
  }
  return seen;
}

void Read(const catalog::Lake& lake, Instant now, Status& status) {
  if (!status.entry.table) throw Error(Code::kCorrupt, "{}", status.entry.trouble);
  status.record = ReadRecord(lake, status.entry.id);
  status.progress = ReadProgress(*status.entry.table, status.record);
  if (!status.progress) return;
  const Progress& progress = *status.progress;
  Instant since = progress.watched() ? now : progress.time;
  for (const InputVersion& input : progress.inputs) {
    if (!input.name) continue;
    const auto first = FirstChange(lake.catalog.Load(*input.name), input, progress.time);
    since = std::min(since, first.value_or(now));
  }
  status.lag = std::max(now - since, Duration());
}

// Passes lag and waiting on from the tables that `status` reads.
void Inherit(std::map<TableName, Status>& all, std::set<std::string>& done, Status& status) {
  if (!done.insert(status.entry.id).second || !status.progress) return;
  for (const InputVersion& input : status.progress->inputs) {
    if (!input.name || !all.contains(*input.name)) continue;
    Status& source = all.at(*input.name);
    Inherit(all, done, source);
    status.lag = std::max(status.lag, source.lag);
    if ((source.state == "suspended" || source.state == "waiting") &&
        (status.state == "running" || status.state == "stopped")) {
      status.state = "waiting";
    }
  }
}

}  // namespace

std::vector<Status> ReadStatuses(const catalog::Lake& lake) {
  std::vector<Entry> entries = List(lake);
  if (entries.empty()) return {};
  const Instant now = lake.env.clock.Now();
  const bool running = lake.state.upkeep().TryLock(kRunnerLock) == nullptr;
  std::map<TableName, Status> all;
  for (Entry& entry : entries) {
    Status& status = all[entry.definition.table];
    status.entry = std::move(entry);
    try {
      Read(lake, now, status);
    } catch (const Error& error) {
      if (error.code() == Code::kCancelled) throw;
      status.record.error = error.what();
    }
    status.state = running ? "running" : "stopped";
    if (!status.record.error.empty()) status.state = "failed";
    if (status.entry.definition.suspended) status.state = "suspended";
  }
  std::set<std::string> done;
  std::vector<Status> statuses;
  for (auto& [name, status] : all) {
    Inherit(all, done, status);
    statuses.push_back(status);
  }
  return statuses;
}

}  // namespace tarn::dynamic
