#include "agent/server/presence.h"

#include <utility>

#include "base/error.h"
#include "base/redact.h"
#include "mirror/agents/errands.h"
#include "mirror/journal.h"
#include "mirror/stored_mirror.h"

namespace tarn::agent {
namespace {

namespace agents = mirror::agents;

constexpr Duration kReportInterval = std::chrono::seconds(5);
constexpr Duration kAnswerLife = std::chrono::seconds(30);

}  // namespace

Presence::Presence(const catalog::Lake& lake, agents::Identity agent, std::string instance)
    : lake_(lake),
      agent_(std::move(agent)),
      instance_(std::move(instance)),
      lease_(lake.state.Acquire(agents::JobKeyOf(agent_.name))),
      polled_(lake.env.clock.Monotonic()) {
  for (const auto& [key, old] :
       lake.state.Read(agents::JobKeyOf(agent_.name), agents::kAnswerPrefix))
    answers_[key] = polled_;
}

Presence::~Presence() {
  for (const auto& [id, run] : runs_) run->End();
}

void Presence::Store(const Message& request,
                     std::map<std::string, std::optional<std::string>>& entries) {
  const Duration now = lake_.env.clock.Monotonic();
  for (const auto& [key, time] : answers_) {
    if (now - time > kAnswerLife) entries[key] = std::nullopt;
  }
  const std::string said = request.Text("report");
  if (said != report_ || now - reported_ >= kReportInterval) {
    agents::Report report = agents::DecodeReport(said);
    for (auto& [name, label] : report.sources) label.display = HidePasswords(label.display);
    report.seen = lake_.env.clock.Now();
    entries[agents::kReportKey] = agents::Encode(report);
  }
  if (entries.empty()) return;
  lease_->Write(entries);
  if (entries.erase(agents::kReportKey) > 0) {
    report_ = said;
    reported_ = now;
  }
  for (const auto& [key, value] : entries) {
    answers_[key] = now;
    if (!value) answers_.erase(key);
  }
}

Message Presence::Poll(const Message& request) {
  polled_ = lake_.env.clock.Monotonic();
  Message reply{{{"agent", agent_.name}, {"errands", Json::array()}, {"mirrors", Json::object()}}};
  for (const Json& id : request.At("runs")) {
    const std::shared_ptr<Run> run = FindRun(json::TextOf(id));
    run ? run->Touch() : reply.head["ended"].push_back(id);
  }

  const std::scoped_lock lock(poll_mutex_);
  const state::JobKey job = agents::JobKeyOf(agent_.name);
  std::map<std::string, std::optional<std::string>> entries;
  std::vector<int64_t> settled;
  for (const auto& [id, text] : lake_.state.ListRequests(job)) {
    const agents::Errand errand = agents::DecodeErrand(text);
    const std::string answer = json::TextAt(request.At("answers"), errand.id);
    if (!answer.empty()) entries[agents::kAnswerPrefix + errand.id] = answer;
    const bool waits = answer.empty() && lake_.env.clock.Now() < errand.deadline;
    waits ? reply.head["errands"].push_back(text) : settled.push_back(id);
  }
  Store(request, entries);
  for (const int64_t id : settled) lake_.state.RemoveRequest(job, id);

  for (const state::Job& mirror : lake_.state.ListJobs(mirror::JobKeyOf("").kind)) {
    if (mirror::AgentOf(mirror) != agent_.name) continue;
    reply.head["mirrors"][mirror.key.name] = {
        {"revision", std::to_string(std::hash<std::string>()(mirror.definition))},
        {"log_name", json::TextAt(json::ParseOrNull(mirror.definition), "log_name")}};
  }
  reply.head["now"] = lake_.env.clock.Now().time_since_epoch().count();
  return reply;
}

std::shared_ptr<Run> Presence::Start(const std::string& mirror, rest::Vendor& vendor,
                                     const std::stop_token& stop) {
  for (const std::shared_ptr<Run>& old : runs()) {
    if (old->job().name == mirror) End(*old);
  }
  auto run = std::make_shared<Run>(lake_, vendor, agent_, mirror, instance_, stop);
  const std::scoped_lock lock(runs_mutex_);
  return runs_[run->id()] = run;
}

std::shared_ptr<Run> Presence::FindRun(const std::string& id) {
  const std::scoped_lock lock(runs_mutex_);
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Run>> Presence::runs() {
  const std::scoped_lock lock(runs_mutex_);
  std::vector<std::shared_ptr<Run>> all;
  all.reserve(runs_.size());
  for (const auto& [id, run] : runs_) all.push_back(run);
  return all;
}

void Presence::End(Run& run) {
  run.End();
  const std::scoped_lock lock(runs_mutex_);
  runs_.erase(run.id());
}

}  // namespace tarn::agent
