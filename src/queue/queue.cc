#include "queue/queue.h"

#include <algorithm>
#include <chrono>

#include "base/backoff.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "queue/pass.h"
#include "state/definitions.h"

namespace tarn::queue {
namespace {

using namespace std::chrono_literals;

constexpr const char* kRetryRequest = "retry failed";
constexpr Duration kGlance = 500ms;  // Between looks for a free lease, a request or a new view.
constexpr Duration kOncePatience = 30s;
constexpr int kOnceBarrenPasses = 5;
constexpr Duration kReportInterval = 1min;

void TakeRequests(Pass& pass) {
  const state::JobKey job{kJobKind, pass.id};
  for (const auto& [number, request] : pass.lake.state.ListRequests(job)) {
    if (request != kRetryRequest) continue;
    pass.ledger.VisitFailed([&](const Record& record) {
      pass.ledger.Put({.file = record.file});
      return true;
    });
    pass.Store();
    pass.lake.state.RemoveRequest(job, number);
  }
}

class Runner {
 public:
  Runner(const catalog::Lake& lake, const std::string& id, const RunOptions& options)
      : lake_(lake),
        clock_(lake.env.clock),
        job_{kJobKind, id},
        options_(options),
        label_(options.label) {}

  bool Run() {
    if (!Acquire()) return !options_.once || dropped_;
    int barren = 0;
    while (!stopped()) {
      const state::DefinitionMap definitions = lake_.state.definitions().Read();
      const Outcome outcome = TryPass();
      if (dropped_) return true;
      if (stopped()) break;
      if (!outcome.trouble.empty() || !outcome.waiting) Note(outcome.trouble);
      if (options_.once) {
        barren = outcome.busy ? 0 : barren + 1;
        if (outcome.trouble.empty() && !outcome.waiting) break;
        if (barren == kOnceBarrenPasses || outcome.lasting) {
          log::Failure(
              Format("{}: not every file is done; run the command again to resume", label_));
          gave_up_ = true;
          break;
        }
      } else if (clock_.Monotonic() - reported_ >= kReportInterval && loaded_ > 0) {
        Report();
      }
      Rest(outcome, definitions);
    }
    if (loaded_ > 0 || options_.once) Report();
    if (options_.once && stopped()) {
      log::Failure(
          Format("{}: stopped before catching up; run the command again to resume", label_));
    }
    return !options_.once || (!stopped() && !gave_up_);
  }

 private:
  struct Outcome {
    bool busy = false;
    bool waiting = false;
    std::string trouble;
    bool lasting = false;  // Trying again at once will not help.
  };

  bool stopped() const { return options_.stop.stop_requested(); }

  bool Acquire() {
    const Duration start = clock_.Monotonic();
    for (bool told = false; !stopped(); told = true, clock_.Sleep(kGlance, options_.stop)) {
      try {
        lease_ = lake_.state.Acquire(job_);
        return true;
      } catch (const Error& error) {
        dropped_ = error.code() == Code::kNotFound;
        if (dropped_) return false;
        if (error.code() != Code::kConflict) throw;
        if (!told)
          log::Notice(Format("{}: another process runs it, so this one stands by", label_));
        if (options_.once && clock_.Monotonic() - start > kOncePatience) throw;
      }
    }
    return false;
  }

  Outcome TryPass() {
    std::optional<Plan> plan;
    std::optional<Pass> pass;
    Outcome outcome;
    try {
      if (std::optional<Plan> read = options_.read_plan()) plan.emplace(*std::move(read));
      dropped_ = !plan;
      if (dropped_) return outcome;
      label_ = plan->label;
      pace_ = plan->options;
      lease_->Check();
      pass.emplace(lake_, job_.name, *plan, *lease_, options_.stop, options_.once);
      TakeRequests(*pass);
      Recover(*pass);
      ActOnLoaded(*pass);
      if (!plan->targets.empty()) FindAndLoad(*pass);
      outcome.trouble = pass->trouble;
    } catch (const Outdated&) {
      ++pass->tried;
      ++pass->waiting;
    } catch (const Error& error) {
      const Code code = error.code();
      outcome.trouble = error.what();
      outcome.lasting =
          code != Code::kUnavailable && code != Code::kConflict && code != Code::kUnknownOutcome;
      dropped_ = !lake_.state.FindJob(job_);
    }
    if (!pass) return outcome;
    loaded_ += pass->loaded;
    gave_up_ = gave_up_ || pass->failed > 0;
    outcome.busy = pass->tried > 0;
    outcome.waiting = pass->waiting > 0;
    return outcome;
  }

  void Note(const std::string& trouble) {
    if (!trouble.empty() && trouble != trouble_) log::Warning(Format("{}: {}", label_, trouble));
    trouble_ = trouble;
    try {
      Ledger ledger(lake_.state, job_.name);
      ledger.progress().error = trouble;
      ledger.Store(*lease_);
    } catch (const Error& error) {
      if (error.code() == Code::kConflict && lake_.state.FindJob(job_)) throw;
    }
  }

  void Report() {
    log::Notice(
        Format("{}: loaded {} {}", label_, FormatCount(loaded_), loaded_ == 1 ? "file" : "files"));
    loaded_ = 0;
    reported_ = clock_.Monotonic();
  }

  // It ends early for a request, or for any new definition.
  void Rest(const Outcome& outcome, const state::DefinitionMap& definitions) {
    if (outcome.trouble.empty()) backoff_.Reset();
    idle_ = outcome.busy || outcome.waiting ? Duration()
                                            : std::min(idle_ + pace_.poll_step, pace_.max_poll);
    Duration rest = options_.once ? Duration() : std::min(pace_.min_poll + idle_, pace_.max_poll);
    if (!outcome.trouble.empty()) rest = outcome.busy ? rest : std::max(rest, backoff_.Next());
    for (const Duration end = clock_.Monotonic() + rest; !stopped();) {
      const Duration left = end - clock_.Monotonic();
      if (left <= Duration()) return;
      clock_.Sleep(std::min(left, kGlance), options_.stop);
      if (!lake_.state.ListRequests(job_).empty() ||
          lake_.state.definitions().Read() != definitions)
        return;
    }
  }

  const catalog::Lake& lake_;
  Clock& clock_;
  const state::JobKey job_;
  const RunOptions& options_;
  std::string label_;
  std::unique_ptr<state::Lease> lease_;
  Options pace_;
  Backoff backoff_{lake_.env.random, 100ms, 30s};
  Duration idle_{};
  Duration reported_ = clock_.Monotonic() - kReportInterval;
  std::string trouble_;
  int64_t loaded_ = 0;  // Since the last report.
  bool gave_up_ = false;
  bool dropped_ = false;
};

}  // namespace

std::string Create(const catalog::Lake& lake) {
  std::string id = lake.env.random.Uuid();
  lake.state.CreateJob({.key = {kJobKind, id}, .definition = "{}"});
  return id;
}

void Drop(const catalog::Lake& lake, const std::string& id) { lake.state.DropJob({kJobKind, id}); }

void RetryFailed(const catalog::Lake& lake, const std::string& id) {
  lake.state.AddRequest({kJobKind, id}, kRetryRequest);
}

Status ReadStatus(const catalog::Lake& lake, const std::string& id) {
  Ledger ledger(lake.state, id);
  Status status{.running = lake.state.IsRunning({kJobKind, id}), .progress = ledger.progress()};
  ledger.VisitFailed([&](const Record& /*record*/) { return ++status.failed_files > 0; });
  ledger.VisitActions([&](const Record& /*record*/) { return ++status.pending_actions > 0; });
  return status;
}

bool Run(const catalog::Lake& lake, const std::string& id, const RunOptions& options) {
  return Runner(lake, id, options).Run();
}

}  // namespace tarn::queue
