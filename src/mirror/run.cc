#include <utility>

#include "base/backoff.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "mirror/mirror.h"
#include "mirror/session.h"
#include "mirror/stored_mirror.h"
#include "source/connector.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;

constexpr Duration kProgressInterval = 100ms;
constexpr Duration kFirstRetry = 200ms;
constexpr Duration kLongestRetry = 15s;
constexpr int kRetriesWithOnce = 6;

// For bookkeeping that the next run makes up for.
template <typename Work>
void IfPossible(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

Context MakeContext(const catalog::Lake& lake, const state::Job& job, const RunOptions& run,
                    int64_t memory_bytes) {
  Context context{.lake = lake,
                  .name = job.key.name,
                  .definition = Decode<Definition>(job.definition),
                  .stop = run.stop,
                  .autopilot = run.autopilot,
                  .job = job,
                  .verifying = run.verifying,
                  .outpost = run.outpost};
  context.options = context.definition.ParseOptions();
  const size_t readers = context.options.copy_parallelism;
  context.limits = Limits::For(memory_bytes, readers > 0 ? readers : lake.env.threads);
  return context;
}

// Runs session after session.
class Runner {
 public:
  Runner(const catalog::Lake& lake, const std::string& name, const RunOptions& run)
      : lake_(lake),
        key_(JobKeyOf(name)),
        run_(run),
        clock_(lake.env.clock),
        lease_(lake.state.Acquire(LoadJob(lake, name).key)),
        memory_(lake.env.memory,
                run.memory_bytes > 0 ? run.memory_bytes : lake.env.memory.limit_bytes()),
        report_(LoadReport(lake, name)),
        backoff_(lake.env.random, kFirstRetry, kLongestRetry) {
    report_.status.changes = 0;
    report_.status.table_commits = 0;
    report_.status.started = clock_.Now();
  }

  Status Run() {
    SaveReport("starting", "");
    while (!run_.stop.stop_requested()) {
      try {
        RunSession();
        break;
      } catch (const Redefined&) {
        continue;
      } catch (const Error& error) {
        if (!run_.stop.stop_requested()) Survive(error);
      }
    }
    SaveReport("stopped", "");
    return StatusAt(report_, clock_.Now());
  }

 private:
  void RunSession() {
    const Context context = MakeContext(lake_, LoadJob(lake_, key_.name), run_, memory_.bytes());
    const std::string secret = run_.outpost != nullptr
                                   ? run_.outpost->UrlOf(context.definition.agent_source)
                                   : context.job.secret;
    if (!connector_ || secret_ != secret) {
      connector_ =
          source::MakeConnector(run_.outpost != nullptr ? secret : lake_.vault.Unseal(secret));
      secret_ = secret;
    }
    const auto source =
        connector_->Connect(context.definition.log_name, context.definition.Select(),
                            lake_.env.memory.pool(), run_.stop);
    if (run_.outpost != nullptr) FollowSourcesFile(context, *source);
    Session session(context, *lease_, *source, run_.once, report_);
    int64_t progress = session.progress();
    while (!run_.stop.stop_requested() && session.Step()) {
      if (std::exchange(progress, session.progress()) != progress) Recovered();
      if (clock_.Monotonic() - last_progress_ < kProgressInterval) continue;
      session.UpdateReport();
      ShowProgress();
    }
    session.UpdateReport();
    IfPossible([&] { session.Close(); });
  }

  // A slip in that file must not replace the tables with another database's.
  void FollowSourcesFile(const Context& context, source::Source& source) {
    const std::string& before = context.definition.source;
    const std::string now = connector_->Display();
    if (now == before) return;
    if (IsAnotherDatabase(lake_, key_.name, before, now, source)) {
      throw Error(
          Code::kInvalid,
          "mirror {0} reads {1}, and {2} does not continue its log; put the source {3} back "
          "as it was, or drop the mirror and create it again to replace its tables",
          key_.name, before, now, context.definition.agent_source);
    }
    Redefine(lake_, key_.name, [&](Definition& definition) { definition.source = now; });
    throw Redefined();
  }

  void Recovered() {
    if (failures_ > 0) log::Notice(key_.name + ": running again");
    has_worked_ = true;
    failures_ = 0;
    backoff_.Reset();
  }

  // A refusal at the start is the user's to mend. Later it may be a rotated password or an expired
  // token, which can pass by itself.
  bool MayPass(Code code) const {
    if (code == Code::kInternal || code == Code::kUnsupported) return false;
    if (run_.once && failures_ > kRetriesWithOnce) return false;
    return (has_worked_ && !run_.once) || code == Code::kUnavailable || code == Code::kConflict ||
           code == Code::kExists || code == Code::kNoSpace || code == Code::kUnknownOutcome;
  }

  void Survive(const Error& error) {
    if (error.code() == Code::kConflict || error.code() == Code::kNotFound) lease_->Check();
    ++failures_;
    const bool retry = MayPass(error.code());
    SaveReport(retry ? "retrying" : "failed", error.what());
    IfPossible([&] { lake_.state.AddEvent(key_, {clock_.Now(), "", "error", error.what()}); });
    if (!retry) throw error;
    const Duration wait = backoff_.Next();
    log::Warning(
        Format("{}: {} (trying again in {})", key_.name, error.what(), FormatDuration(wait)));
    ShowProgress();
    clock_.Sleep(wait, run_.stop);
  }

  void SaveReport(const std::string& state, const std::string& error) {
    report_.status.state = state;
    report_.status.error = error;
    report_.status.updated = clock_.Now();
    IfPossible([&] { lease_->Write({{kReportKey, Encode(report_)}}); });
  }

  void ShowProgress() {
    last_progress_ = clock_.Monotonic();
    if (run_.on_progress) run_.on_progress(StatusAt(report_, clock_.Now()));
  }

  const catalog::Lake& lake_;
  const state::JobKey key_;
  const RunOptions& run_;
  Clock& clock_;
  const std::unique_ptr<state::Lease> lease_;
  const MemoryBudget::Reservation memory_;
  std::string secret_;  // That `connector_` was made from.
  std::unique_ptr<source::Connector> connector_;
  Report report_;
  Backoff backoff_;
  int failures_ = 0;  // In a row.
  bool has_worked_ = false;
  Duration last_progress_{};
};

}  // namespace

Status Run(const catalog::Lake& lake, const std::string& name, const RunOptions& options) {
  if (options.outpost == nullptr) RefuseIfOfAgent(LoadJob(lake, name));
  return Runner(lake, name, options).Run();
}

}  // namespace tarn::mirror
