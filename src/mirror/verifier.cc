#include "mirror/verifier.h"

#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "catalog/catalog.h"
#include "maintenance/files.h"
#include "mirror/compare.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaxStandstill = 30s;
constexpr Duration kMaxWaitForCopies = 1min;
constexpr int kMaxRounds = 10;

struct Subject {
  TableStatus status;
  source::TableInfoPtr info;
  iceberg::MetadataPtr lake;
  std::unique_ptr<state::Hold> pin;
};

Verdict Judge(const Comparison& how, const Subject& subject, std::set<std::string>& unsettled) {
  Verdict verdict{.table = subject.status.name};
  if (!subject.lake) {
    verdict.note = "it is not in the lake";
  } else if (!subject.info->problem.empty()) {
    verdict.note = "it cannot be read from the source";
  } else {
    try {
      verdict = Compare(how, *subject.info, subject.lake);
    } catch (const Error& error) {
      if (error.code() == Code::kUnavailable || error.code() == Code::kCancelled) throw;
      if (error.code() == Code::kConflict) unsettled.insert(verdict.table);
      verdict.note =
          error.code() == Code::kConflict ? "it keeps being truncated or altered" : error.what();
    }
  }
  const std::string& state = subject.status.state;
  if (!verdict.ok && state != "streaming") {
    verdict.note += Format("{}{}", verdict.note.empty() ? "" : "; ",
                           state == "copying" ? "it awaits a copy" : "it is " + state);
  }
  return verdict;
}

}  // namespace

Verifier::Verifier(const Context& context, Journal& journal, source::Source& source,
                   const TableSet& tables)
    : context_(context), journal_(journal), source_(source), tables_(tables) {}

Verifier::~Verifier() { stop_.request_stop(); }

void Verifier::Poll() {
  std::map<int64_t, std::string> waiting;
  for (const auto& [id, text] : context_.lake.state.ListRequests(JobKeyOf(context_.name))) {
    const std::string token = Decode<RunnerRequest>(text).verification;
    if (!token.empty()) waiting[id] = token;
  }
  if (stage_ == Stage::kIdle && rounds_ == 0) {
    if (requests_.empty()) asked_ = context_.lake.env.clock.Monotonic();
    requests_ = std::move(waiting);
    return;
  }
  if (stage_ != Stage::kComparing) return;
  if (waiting.empty()) stop_.request_stop();  // Nobody waits for it any more.
  if (comparing_.wait_for(0s) == std::future_status::ready) EndRound(comparing_.get());
}

void Verifier::EndRound(Round round) {
  const bool last = ++rounds_ == kMaxRounds || round.unsettled.empty() || !round.error.empty();
  for (Verdict& verdict : round.verdicts) {
    verdict.position = source_.ToString(snapshot_.position);
    if (last || !round.unsettled.contains(verdict.table)) settled_[verdict.table] = verdict;
  }
  snapshot_ = {};
  stage_ = Stage::kIdle;
  if (last) Answer(round.error);
}

bool Verifier::AwaitsCopies() const {
  return !context_.verifying && tables_.IsCopying() &&
         context_.lake.env.clock.Monotonic() - asked_ < kMaxWaitForCopies;
}

bool Verifier::WantsCheckpoint(source::Position position) const {
  if (stage_ == Stage::kIdle) return !requests_.empty() && !AwaitsCopies();
  return stage_ == Stage::kCatchingUp && position >= snapshot_.position;
}

void Verifier::AfterCheckpoint(source::ChangeStream& stream) {
  if (!WantsCheckpoint(stream.position())) return;
  if (stage_ == Stage::kIdle) return Open();
  stream.StopAt(std::nullopt);
  if (!AwaitsCopies()) return StartComparing();
  snapshot_ = {};
  stage_ = Stage::kIdle;
}

void Verifier::Open() {
  source::SnapshotRequest request{.readers = context_.limits.readers, .exact = true};
  for (const TableStatus& table : tables_.Statuses()) {
    const source::TableInfoPtr info = tables_.Described(table.name);
    if (info && info->problem.empty() && !settled_.contains(table.name))
      request.tables.push_back(info);
  }
  stop_ = {};
  opened_ = context_.lake.env.clock.Monotonic();
  opening_ = std::async(std::launch::async, [this, request, stop = stop_.get_token()] {
    return source_.OpenSnapshot(request, stop);
  });
  stage_ = Stage::kOpening;
}

bool Verifier::LetsReceive(source::ChangeStream& stream) {
  if (stage_ != Stage::kOpening) return true;
  if (context_.lake.env.clock.Monotonic() - opened_ > kMaxStandstill) stop_.request_stop();
  if (opening_.wait_for(10ms) != std::future_status::ready) return false;
  try {
    snapshot_ = opening_.get();
    stream.StopAt(snapshot_.position);
    stage_ = Stage::kCatchingUp;
  } catch (const Error& error) {
    Answer(stop_.stop_requested()
               ? Format("the source gave no snapshot within {}; try again when its long "
                        "write transactions have ended",
                        FormatDuration(kMaxStandstill))
               : error.what());
  }
  return true;
}

void Verifier::StartComparing() {
  const catalog::Lake& lake = context_.lake;
  std::vector<Subject> subjects;
  for (const TableStatus& table : tables_.Statuses()) {
    Subject subject{table, tables_.Described(table.name)};
    if (!subject.info || settled_.contains(table.name)) continue;
    subject.lake = lake.catalog.Load(tables_.Find(table.name)->lake_name());
    if (const auto id = subject.lake ? subject.lake->current_snapshot_id() : std::nullopt) {
      subject.pin =
          lake.state.upkeep().Pin(maintenance::UpkeepKey(*subject.lake), static_cast<int64_t>(*id));
    }
    subjects.push_back(std::move(subject));
  }
  comparing_ = std::async(std::launch::async,
                          [this, subjects = std::move(subjects), stop = stop_.get_token()] {
                            Round result;
                            const storage::Env& env = context_.lake.env;
                            Throttle throttle(env.clock, context_.options.copy_bytes_per_second);
                            const Comparison how{env,
                                                 snapshot_,
                                                 throttle,
                                                 context_.limits.batch_bytes,
                                                 context_.options.own_columns.soft_deletes,
                                                 stop};
                            try {
                              for (const Subject& subject : subjects) {
                                result.verdicts.push_back(Judge(how, subject, result.unsettled));
                              }
                            } catch (const Error& error) {
                              result.error = error.what();
                            }
                            return result;
                          });
  stage_ = Stage::kComparing;
}

void Verifier::Answer(const std::string& error) {
  Verification verification{.error = error};
  for (const auto& [id, token] : requests_) verification.tokens.insert(token);
  for (const auto& [name, verdict] : std::exchange(settled_, {})) {
    verification.tables.push_back(verdict);
    if (verdict.ok) continue;
    journal_.Record(verdict.table, "verify_failed",
                    "it differs from its source: " + verdict.sample + verdict.note);
  }
  journal_.Set(kVerificationKey, Encode(verification));
  journal_.Write();
  for (const auto& [id, token] : std::exchange(requests_, {})) {
    context_.lake.state.RemoveRequest(JobKeyOf(context_.name), id);
  }
  rounds_ = 0;
  stage_ = Stage::kIdle;
}

}  // namespace tarn::mirror
