#include "console/runs.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <vector>

#include "base/log.h"
#include "base/machine.h"
#include "console/limits.h"
#include "console/results.h"
#include "rest/http/message.h"

namespace tarn::console {
namespace {

using json::Json;
using Statements = std::vector<dialect::Statement>;

constexpr std::chrono::milliseconds kTick{50};
constexpr size_t kRecentRuns = 100;

Statements Split(const std::string& sql) {
  dialect::Splitter splitter;
  splitter.Append(sql);
  splitter.Finish();
  Statements statements;
  while (std::optional<dialect::Statement> statement = splitter.Next()) {
    if (statements.size() == kMaxStatements) {
      throw Error(Code::kInvalid, "nothing was run: the limit is {} statements at a time",
                  kMaxStatements);
    }
    statements.push_back(*std::move(statement));
  }
  return statements;
}

const char* NameOf(engine::Session::TransactionState state) {
  using enum engine::Session::TransactionState;
  if (state == kNone) return "none";
  return state == kFailed ? "failed" : "open";
}

const char* NameOf(Code code) {
  if (code == Code::kCancelled) return "cancelled";
  return code == Code::kDenied ? "denied" : "failed";
}

Json RunAll(sql::Connection& connection, const Statements& statements, size_t max_rows,
            const std::function<bool()>& cancelled) {
  Json reply = {{"results", Json::array()}, {"notices", Json::array()}};
  const log::Capture capture([&](std::string_view message, bool /*warning*/) {
    if (reply["notices"].size() < kMaxNotices) reply["notices"].push_back(message);
  });
  size_t bytes_left = kMaxResultBytes;
  try {
    for (const dialect::Statement& statement : statements) {
      if (cancelled()) throw Error(Code::kCancelled, "the statement was cancelled");
      JsonResult result(max_rows, bytes_left);
      connection.Run(statement, result);
      reply["results"].push_back(result.Take());
    }
  } catch (const Error& error) {
    reply["error"] = {{"message", log::Printable(error.what())}, {"kind", NameOf(error.code())}};
  }
  reply["transaction"] = NameOf(connection.transaction_state());
  return reply;
}

}  // namespace

Json Runs::Run(const VisitPtr& visit, sql::Connection& connection, const Script& script) {
  const Statements statements = Split(script.sql);
  const std::shared_ptr<Running> running = Admit(visit, script.id);
  const std::function<bool()> cancelled = [&] {
    return running->cancelled || visit->ended || stop_.stop_requested();
  };
  const Duration start = clock_.Monotonic();
  // On a thread of its own, since a lowered priority cannot be raised again.
  std::future<Json> work = std::async(std::launch::async, [&] {
    LowerPriority(niceness_);
    return RunAll(connection, statements, script.max_rows, cancelled);
  });
  // Again and again, since a statement that has only just begun may miss an interruption.
  while (work.wait_for(kTick) == std::future_status::timeout) {
    if (cancelled()) connection.Interrupt();
  }
  Json reply = work.get();
  reply["seconds"] = std::chrono::duration<double>(clock_.Monotonic() - start).count();
  return reply;
}

void Runs::Cancel(const VisitPtr& visit, const std::string& id) {
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Running>& each : running_) {
    const std::shared_ptr<Running> running = each.lock();
    if (running && running->visit == visit && running->id == id) running->cancelled = true;
  }
}

std::shared_ptr<Runs::Running> Runs::Admit(const VisitPtr& visit, const std::string& id) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(running_, [](const std::weak_ptr<Running>& each) { return each.expired(); });
  const size_t own = std::ranges::count_if(running_, [&](const std::weak_ptr<Running>& each) {
    const std::shared_ptr<Running> running = each.lock();
    return running && running->visit->user_id == visit->user_id;
  });
  if (own >= kMaxRunsOfUser || running_.size() >= kMaxRuns) {
    throw rest::Refusal(429, "BadRequestException",
                        "too many statements are running; cancel one, or try again later");
  }
  // A browser sends a request again if its kept connection dies before the reply.
  if (!id.empty() && std::ranges::count(visit->recent_runs, id) > 0) {
    throw Error(Code::kConflict,
                "the connection broke, and the statement may have run; look before repeating it");
  }
  visit->recent_runs.push_back(id);
  if (visit->recent_runs.size() > kRecentRuns) visit->recent_runs.pop_front();
  auto running = std::make_shared<Running>(visit, id);
  running_.emplace_back(running);
  return running;
}

}  // namespace tarn::console
