#include "sql/queues/tables.h"

#include <algorithm>

#include "sql/queues/definitions.h"
#include "sql/rows.h"
#include "storage/url.h"

namespace tarn::sql {
namespace {

using enum table::TypeKind;

int64_t Micros(Instant time) { return time.time_since_epoch().count(); }

}  // namespace

const char* QueueReport::state() const {
  if (views == 0) return "unattached";
  if (!status.running) return "stopped";
  return status.progress.error.empty() ? "running" : "retrying";
}

std::vector<QueueReport> ReportQueues(const catalog::Lake& lake) {
  const state::DefinitionMap all = lake.state.definitions().Read();
  const std::map<TableName, StoredView> feeds = ListFeeds(all);
  std::vector<QueueReport> reports;
  for (const auto& [name, link] : ListQueues(all)) {
    const auto views =
        std::ranges::count(feeds, name, [](const auto& view) { return view.second.feed->queue; });
    reports.push_back({name, link.queue_id, views, queue::ReadStatus(lake, link.queue_id)});
  }
  return reports;
}

engine::SystemTable Queues(const catalog::Lake& lake) {
  const auto read = [&lake](const table::Predicate& /*filter*/) {
    Rows rows;
    for (const QueueReport& report : ReportQueues(lake)) {
      const queue::Status& status = report.status;
      rows.push_back(
          MakeRow({report.name.space, report.name.name, std::string(report.state()), report.views,
                   status.progress.files, status.progress.rows, status.failed_files,
                   status.pending_actions, TextOrNull(status.progress.error)}));
    }
    return rows;
  };
  const Columns columns = {
      {"database", kString},   {"table", kString},         {"state", kString},
      {"views", kLong},        {"files_loaded", kLong},    {"rows_read", kLong},
      {"failed_files", kLong}, {"pending_actions", kLong}, {"last_error", kString}};
  return {"queues", table::MakeRowsTable(MakeSchema(columns), read)};
}

engine::SystemTable QueueLog(const catalog::Lake& lake) {
  const auto read = [&lake](const table::Predicate& /*filter*/) {
    Rows rows;
    for (const auto& [name, link] : ListQueues(lake.state.definitions().Read())) {
      for (const queue::LogEntry& entry : queue::Ledger(lake.state, link.queue_id).ReadLog()) {
        rows.push_back(MakeRow({name.space, name.name, storage::ParseUrl(entry.url).key, entry.rows,
                                std::string(entry.error.empty() ? "Processed" : "Failed"),
                                entry.error, entry.attempt, Micros(entry.ended),
                                Micros(entry.started), Micros(entry.ended)}));
      }
    }
    return rows;
  };
  const Columns columns = {{"database", kString},
                           {"table", kString},
                           {"file_name", kString},
                           {"rows_processed", kLong},
                           {"status", kString},
                           {"exception", kString},
                           {"attempt", kLong},
                           {"event_time", kTimestampTz},
                           {"processing_start_time", kTimestampTz},
                           {"processing_end_time", kTimestampTz}};
  return {"s3queue_log", table::MakeRowsTable(MakeSchema(columns), read)};
}

}  // namespace tarn::sql
