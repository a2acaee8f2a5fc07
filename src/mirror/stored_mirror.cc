#include "mirror/stored_mirror.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/units.h"
#include "mirror/agents/registry.h"
#include "mirror/journal.h"
#include "mirror/lake_names.h"
#include "mirror/mirror.h"

namespace tarn::mirror {

namespace {

// Absent if the source does not tell at once.
std::optional<source::Retention> Measure(const catalog::Lake& lake, const state::Job& job,
                                         const Definition& definition) {
  constexpr Duration kPatience = std::chrono::seconds(2);
  std::stop_source deadline;
  const std::jthread timer([&](const std::stop_token& done) {
    lake.env.clock.Sleep(kPatience, done);
    deadline.request_stop();
  });
  try {
    return source::MakeConnector(lake.vault.Unseal(job.secret))
        ->Measure(definition.log_name, deadline.get_token());
  } catch (const Error&) {
    return std::nullopt;
  }
}

// What a URL of the form that Connector::Display() gives says of the server and database.
std::string Place(const std::string& display) { return display.substr(display.rfind('@') + 1); }

}  // namespace

bool Status::failing() const {
  return state == "failed" || state == "retrying" || (!agent.empty() && !error.empty()) ||
         std::ranges::any_of(tables, [](const TableStatus& t) { return !t.error.empty(); });
}

std::vector<std::string> List(const catalog::Lake& lake) {
  std::vector<std::string> names;
  for (const state::Job& job : lake.state.ListJobs(JobKeyOf("").kind))
    names.push_back(job.key.name);
  return names;
}

std::vector<std::string> ListOf(const catalog::Lake& lake, const std::string& agent) {
  std::vector<std::string> names;
  for (const state::Job& job : lake.state.ListJobs(JobKeyOf("").kind)) {
    if (AgentOf(job) == agent) names.push_back(job.key.name);
  }
  return names;
}

std::string AgentOf(const state::Job& job) {
  return json::TextAt(json::ParseOrNull(job.definition), "agent");
}

void RefuseIfOfAgent(const state::Job& job) {
  if (const std::string agent = AgentOf(job); !agent.empty()) {
    throw Error(Code::kInvalid,
                "mirror {} is run by the agent {}; change it with ALTER MIRROR, or give another "
                "--name",
                job.key.name, agent);
  }
}

bool IsAnotherDatabase(const catalog::Lake& lake, const std::string& name,
                       const std::string& before, const std::string& now, source::Source& source) {
  const auto watermark = lake.state.Read(JobKeyOf(name), kWatermarkKey);
  return Place(now) != Place(before) && !watermark.empty() &&
         !source.FindGap(Decode<source::Bookmark>(watermark.begin()->second)).empty();
}

state::Job LoadJob(const catalog::Lake& lake, const std::string& name) {
  if (std::optional<state::Job> job = lake.state.FindJob(JobKeyOf(name))) return *std::move(job);
  std::string others;
  for (const std::string& other : List(lake)) others += (others.empty() ? "" : ", ") + other;
  throw Error(Code::kNotFound, "there is no mirror named {}; this lake has {}", name,
              others.empty() ? "none" : others);
}

std::string WarehouseOf(const catalog::Lake& lake, const std::string& name) {
  const auto definition = Decode<Definition>(LoadJob(lake, name).definition);
  return BackupPlace(lake, Options::Parse(definition.options), definition.warehouse);
}

Report LoadReport(const catalog::Lake& lake, const std::string& name) {
  const auto stored = lake.state.Read(JobKeyOf(name), kReportKey);
  Report report = stored.empty() ? Report{.status = {.state = "starting"}}
                                 : Decode<Report>(stored.begin()->second);
  report.status.name = name;
  report.status.source = Decode<Definition>(LoadJob(lake, name).definition).source;
  return report;
}

void Redefine(const catalog::Lake& lake, const std::string& name,
              const std::function<void(Definition&)>& edit) {
  for (bool stored = false; !stored;) {
    const state::Job before = LoadJob(lake, name);
    auto definition = Decode<Definition>(before.definition);
    edit(definition);
    stored = lake.state.ReplaceJob(before, {before.key, Encode(definition), before.secret});
  }
}

bool CarrySettings(const Context& context, const TableRecord& record,
                   const source::TableInfo& renamed) {
  const source::Exclusions& exclusions = context.options.types.excluded;
  const std::string name = source::QualifiedName(record.schema_name, record.table_name);
  const TableSettings& before = context.definition.Of(name);
  const TableSettings& after = context.definition.Of(renamed.name);
  const std::set<std::string> excluded = exclusions.Of(record.schema_name, record.table_name);
  if (std::ranges::includes(exclusions.Of(renamed.schema, renamed.table), excluded) &&
      (before.partitioning.empty() || !after.partitioning.empty()) &&
      (!before.paused || after.paused)) {
    return false;
  }
  Redefine(context.lake, context.name, [&](Definition& definition) {
    TableSettings& settings = definition.settings[renamed.name];
    settings.excluded.insert(excluded.begin(), excluded.end());
    if (settings.partitioning.empty()) settings.partitioning = before.partitioning;
    settings.paused |= before.paused;
  });
  return true;
}

std::string WarningOf(const Report& report, const Options& options, Instant now) {
  const auto [bytes, limit_bytes, limit_age, pinned] = report.retention;
  if (limit_age > Duration::zero()) {
    const Duration lag = StatusAt(report, now).lag.value_or(Duration::zero());
    // A runner goes on reading for a paused mirror.
    if (lag < limit_age / 2 || report.status.state == "paused") return "";
    return Format(
        "it is {} behind, and the source keeps its log for {}; past that, every table is "
        "copied again",
        FormatDuration(lag), FormatDuration(limit_age));
  }
  if (limit_bytes > 0 && bytes >= limit_bytes / 2) {
    return Format(
        "the source keeps {} of log for it, and gives that up at {}; every table is then "
        "copied again",
        FormatBytes(bytes), FormatBytes(limit_bytes));
  }
  if (bytes < options.retained_log_warning_bytes || !pinned) return "";
  return Format(
      "the source keeps {} of log for it, which can fill its disk; run the mirror, end "
      "the source's long transactions, or drop the mirror",
      FormatBytes(bytes));
}

Status StatusAt(const Report& report, Instant now) {
  // A runner reports every few seconds, unless it is stuck.
  constexpr Duration kStale = std::chrono::seconds(10);
  Status status = report.status;
  if (!report.level_at) return status;
  const bool live =
      (status.state == "streaming" || status.state == "copying") && now - status.updated < kStale;
  const Instant since = report.behind_since.value_or(live ? now : *report.level_at);
  status.lag = std::max(now - since, Duration::zero());
  return status;
}

Status ReadStatus(const catalog::Lake& lake, const std::string& name, bool ask_source) {
  const state::Job job = LoadJob(lake, name);
  const auto definition = Decode<Definition>(job.definition);
  Report report = LoadReport(lake, name);
  report.status.agent = definition.agent;
  if (!definition.agent.empty()) {
    const std::string trouble = agents::TroubleOf(lake, definition.agent, name);
    if (!trouble.empty()) report.status.error = trouble;
  }
  if (!lake.state.IsRunning(job.key)) {
    if (report.status.state != "failed") report.status.state = "stopped";
    if (ask_source && report.level_at && definition.agent.empty()) {
      report.retention = Measure(lake, job, definition).value_or(report.retention);
      report.status.retained_log_bytes = report.retention.bytes;
    }
  }
  const Instant now = lake.env.clock.Now();
  Status status = StatusAt(report, now);
  status.warning = WarningOf(report, Options::Parse(definition.options), now);
  // A runner may not have heard yet.
  if (definition.paused && !status.failing()) status.state = "paused";
  for (TableStatus& table : status.tables) {
    if (definition.Pauses(table.name) && (table.state == "streaming" || table.state == "copying")) {
      table.state = "paused";
    }
  }
  return status;
}

std::vector<iceberg::TableName> LakeNamesOf(const catalog::Lake& lake, const Status& status) {
  const auto options =
      Options::Parse(Decode<Definition>(LoadJob(lake, status.name).definition).options);
  std::vector<iceberg::TableName> names;
  for (const TableStatus& table : status.tables) {
    const auto [schema, name] = source::SplitName(table.name);
    names.push_back(LakeName(lake, options, schema, name));
  }
  return names;
}

std::vector<state::Event> ReadEvents(const catalog::Lake& lake, const std::string& name) {
  return lake.state.ListEvents(JobKeyOf(name));
}

}  // namespace tarn::mirror
