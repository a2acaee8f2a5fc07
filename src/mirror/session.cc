#include "mirror/session.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "catalog/backup.h"
#include "catalog/commit.h"
#include "iceberg/definition_change.h"
#include "iceberg/rows_origin.h"
#include "mirror/lake_names.h"
#include "mirror/mirror.h"
#include "mirror/stored_mirror.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReceiveWait = 10ms;
// However long the commit interval, an idle mirror looks at its source this often, and a busy one
// says how it is doing.
constexpr Duration kHeartbeat = 2s;
constexpr Duration kPollInterval = 200ms;
constexpr Duration kDistantPollInterval = 2s;  // The stream waits for each round trip.
constexpr Duration kRetryCopyAfter = 100ms;
constexpr Duration kReportLagAfter = 250ms;
// For a commit of maintenance. If that comes later still, one of the two is done again.
constexpr Duration kTurnWait = 2s;

}  // namespace

Session::Session(const Context& context, state::Lease& lease, source::Source& source, bool once,
                 Report& report)
    : context_(context),
      env_(context.lake.env),
      lease_(lease),
      source_(source),
      once_(once),
      report_(report),
      journal_(context.lake, context.name, lease),
      tables_(context, journal_, once) {
  const Instant started = env_.clock.Now();
  OpenLog();
  target_ = source_.Head();
  look_ = {target_, started};
  if (target_ > watermark_.position) report_.behind_since = report_.level_at;
  stream_ = source_.OpenStream(watermark_, context_.options.stream);
  Reconcile();
  const auto tagged = context_.lake.state.Read(JobKeyOf(context_.name), kTaggedKey);
  tagged_ = tagged.empty() ? started : Decode<Tagged>(tagged.begin()->second).time;
  journal_.Set(kTaggedKey, Encode(Tagged{tagged_}));
  WriteJournal();
  Acknowledge(true);
  TellAutopilot();
  StartCopier();
  if (!once_ || context_.verifying) verifier_.Poll();
  last_checkpoint_ = env_.clock.Monotonic();
}

void Session::OpenLog() {
  const auto stored = context_.lake.state.Read(JobKeyOf(context_.name), kWatermarkKey);
  if (!stored.empty()) {
    watermark_ = Decode<source::Bookmark>(stored.begin()->second);
    const std::string gap = source_.FindGap(watermark_);
    if (gap.empty()) {
      const source::Position failed_over_at = watermark_.position;
      const std::string log = std::exchange(watermark_, source_.Continue(watermark_)).log;
      if (log == watermark_.log) return;
      journal_.Note("", "failover", "going on with another server's log");
      tables_.FailOver(failed_over_at);
      journal_.Set(kWatermarkKey, Encode(watermark_));
      return journal_.Write();
    }
    journal_.Warn("", "gap", Format("changes may have been missed, since {}", gap));
    for (MirroredTable* table : tables_.All()) {
      if (table->active()) table->Wait("the log has a gap");
    }
    // Before the new log exists, so that no crash can pair it with the old tables.
    journal_.Erase(kWatermarkKey);
    journal_.Write();
  }
  watermark_ = source_.CreateLog();
  journal_.Set(kWatermarkKey, Encode(watermark_));
  journal_.Write();
}

void Session::CheckDefinition() const {
  const std::optional<state::Job> job = context_.lake.state.FindJob(JobKeyOf(context_.name));
  if (job && (job->definition != context_.job.definition || job->secret != context_.job.secret)) {
    throw Redefined();
  }
}

// A run that must end leaves a verification to the process that asked for it.
void Session::Poll() {
  const Duration interval = context_.outpost != nullptr ? kDistantPollInterval : kPollInterval;
  if (env_.clock.Monotonic() - last_poll_ < interval) return;
  last_poll_ = env_.clock.Monotonic();
  CheckDefinition();
  if (!once_ || context_.verifying) verifier_.Poll();
}

bool Session::Step() {
  Poll();
  if (context_.verifying && verifier_.idle()) return false;
  TakeCopyEvents();
  const bool receives = verifier_.LetsReceive(*stream_);
  const bool due = CheckpointIsDue();
  if (receives) stream_->Receive(kReceiveWait, due);
  NoteLag();
  if (due && !stream_->in_transaction()) {
    Checkpoint();
    return !(once_ && CaughtUp());
  }
  if (stream_->buffered_bytes() >= context_.limits.chunk_bytes) TakeChanges();
  const bool lag_is_news = report_.behind_since && !lag_written_;
  if (env_.clock.Monotonic() - last_write_ >= (lag_is_news ? kReportLagAfter : 2 * kHeartbeat)) {
    WriteJournal();
  }
  return true;
}

bool Session::CaughtUp() const {
  return stream_->position() >= target_ && !tables_.IsCopying() && !context_.verifying;
}

bool Session::CheckpointIsDue() const {
  const source::Position position = stream_->position();
  // After a crash some tables may be ahead of the watermark. The rest first catch up with them.
  for (const MirroredTable* table : tables_.All()) {
    if (table->phase() == Phase::kStreaming && table->from() > position) return false;
  }
  if ((once_ && CaughtUp()) || verifier_.WantsCheckpoint(position) ||
      !tables_.Showable(position).empty()) {
    return true;
  }
  return env_.clock.Monotonic() - last_checkpoint_ >= Interval();
}

Duration Session::Interval() const {
  const Duration interval = context_.options.commit_interval;
  if (once_ && tables_.Has(Phase::kWaiting)) return std::min(interval, kRetryCopyAfter);
  return uncommitted_ ? std::max(interval, stretch_) : std::min(interval, kHeartbeat);
}

Session::Look Session::Reconcile() {
  const Instant time = env_.clock.Now();
  const source::Description description = tables_.Reconcile(source_, *stream_);
  clock_offset_ = env_.clock.Now() - description.time;
  report_.retention = description.retention;
  report_.status.retained_log_bytes = description.retention.bytes;
  if (std::ranges::any_of(tables_.All(), &MirroredTable::has_pending)) TakeTurn();
  return {description.head, time};
}

// A table that needs a fresh copy drops out. The others go on.
void Session::ForEachTable(const std::vector<MirroredTable*>& tables,
                           const std::function<void(size_t)>& work) {
  std::vector<std::string> faults(tables.size());
  ParallelFor(tables.size(), context_.limits.tables_at_once, [&](size_t i) {
    try {
      work(i);
    } catch (const Error& error) {
      if (error.code() != Code::kCorrupt && error.code() != Code::kNotFound) throw;
      faults[i] = error.what();
    }
  });
  for (size_t i = 0; i < tables.size(); ++i) {
    if (!faults[i].empty()) tables_.Interrupt(*tables[i], {true, faults[i]});
  }
}

void Session::TakeTurn() {
  if (!turn_) turn_ = maintenance::TakeTurn(context_.lake, context_.name, kTurnWait, context_.stop);
}

void Session::TakeChanges() {
  std::vector<MirroredTable*> tables;
  std::vector<std::shared_ptr<const source::TableChanges>> accepted;
  const auto accept = [&] {
    ForEachTable(tables,
                 [&](size_t i) { tables[i]->Accept(*std::exchange(accepted[i], nullptr)); });
    tables.clear();
    accepted.clear();
  };
  for (source::TableChanges& changes : stream_->Take()) {
    MirroredTable* table = tables_.Find(changes.table);
    if (table == nullptr) continue;
    if (std::ranges::count(tables, changes.table, &MirroredTable::name) > 0) accept();
    MirroredTable* outgoing = tables_.FindOutgoing(changes.table);
    if (changes.interruption) {
      // It may concern only changes that the copy does not need.
      changes.interruption->copy_helps |= outgoing != nullptr;
      tables_.DropOutgoing(changes.table);
      if (table->active()) tables_.Interrupt(*table, *changes.interruption);
      continue;
    }
    if (changes.reshape) {
      TakeTurn();
      tables_.DropOutgoing(changes.table);
      if (table->active()) tables_.Reshape(*table, *changes.reshape);
      continue;
    }
    if (changes.doubt && table->active()) table->NoteDoubt(*changes.doubt);
    if (changes.kinds.empty()) continue;
    report_.status.changes += std::ssize(changes.kinds);
    journal_.CountAltered(table->name(), changes.altered);
    const auto shared = std::make_shared<const source::TableChanges>(std::move(changes));
    for (MirroredTable* version : {table, outgoing}) {
      if (version == nullptr || !version->active()) continue;
      if (!version->is_spooling()) TakeTurn();
      tables.push_back(version);
      accepted.push_back(shared);
    }
  }
  accept();
}

void Session::StartCopier() {
  if (copier_ || context_.verifying || env_.clock.Monotonic() < next_copier_) return;
  std::vector<CopyTask> tasks;
  for (MirroredTable* table : tables_.All()) {
    if (std::optional<CopyTask> task = table->MakeCopyTask()) tasks.push_back(std::move(*task));
  }
  if (tasks.empty()) return;
  copier_ = std::make_unique<Copier>(
      env_, source_, std::move(tasks),
      CopyLimits{context_.limits.readers, context_.options.copy_range_bytes,
                 context_.options.copy_bytes_per_second});
}

void Session::TakeCopyEvents() {
  if (!copier_) return;
  const bool done = copier_->done();
  std::vector<CopyEvent> events = copier_->Take();
  for (CopyEvent& event : events) {
    MirroredTable* table = tables_.Find(event.table);
    const bool wanted = table != nullptr && table->record().copy.id == event.copy_id;
    if (auto* finished = std::get_if<CopyEvent::Finished>(&event.what)) {
      wanted ? table->Record(std::move(*finished)) : journal_.Discard(finished->range.files);
      if (wanted && table->record().copy.resumable) NoteProgress();
    } else if (auto* plan = std::get_if<CopyEvent::Planned>(&event.what); wanted && plan) {
      table->Record(std::move(*plan));
    } else if (wanted) {
      tables_.Interrupt(*table, std::get<source::Interruption>(event.what));
    }
  }
  if (!events.empty()) {
    WriteJournal();
  } else if (done) {
    EndCopier();
    StartCopier();
  }
}

// A source with no slot or connection to spare for a copy still streams the other tables.
void Session::EndCopier() {
  const std::string refusal = std::exchange(copier_, nullptr)->refusal();
  if (refusal.empty()) return copier_backoff_.Reset();
  const std::string message = Format("a copy cannot start: {}", refusal);
  if (once_ && watermark_.position >= target_) throw Error(Code::kUnavailable, "{}", message);
  journal_.Warn("", "waiting", message);
  next_copier_ = env_.clock.Monotonic() + copier_backoff_.Next();
}

// The order is the protocol: the catalog is checked after the changes that it vouches for have
// arrived, and the source hears of a position only when nothing can take it back.
void Session::Checkpoint() {
  last_checkpoint_ = env_.clock.Monotonic();
  CheckDefinition();  // So no change that was made after a pause is committed.
  TakeChanges();
  const Look look = Reconcile();
  CutTags();
  const bool shows = !tables_.Showable(stream_->position()).empty();
  const bool committed = Commit();
  turn_.reset();
  if (committed)
    report_.status.last_commit_us = (env_.clock.Monotonic() - last_checkpoint_).count();
  if (committed || (!copier_ && CaughtUp())) NoteProgress();
  for (MirroredTable* table : tables_.All()) table->SyncSpool();
  watermark_.position = stream_->position();
  watermark_.details = stream_->details();
  journal_.Set(kWatermarkKey, Encode(watermark_));
  NoteCheckpoint(look);
  WriteJournal();
  verifier_.AfterCheckpoint(*stream_);
  Acknowledge(shows);
  TellAutopilot();
  tables_.Sweep();
  StartCopier();
  // However slow checkpoints are, the stream and maintenance get a quarter of the interval.
  last_checkpoint_ = std::max(last_checkpoint_, env_.clock.Monotonic() - (Interval() * 3 / 4));
}

// A lake that is restored goes on from its backup, so the source must keep its log from there.
void Session::Acknowledge(bool urgent) {
  const std::string warehouse =
      BackupPlace(context_.lake, context_.options, context_.definition.warehouse);
  if (catalog::IsInBucket(warehouse) && !context_.lake.shared) {
    const Duration now = env_.clock.Monotonic();
    const Duration interval = std::clamp<Duration>(5 * context_.options.commit_interval, 1s, 10s);
    if (!urgent && (backed_up_ == watermark_.position || now - last_backup_ < interval)) return;
    last_backup_ = now;
    const bool failed = context_.outpost != nullptr
                            ? !context_.outpost->BackUp()
                            : !catalog::TryBackUp(context_.lake, {warehouse});
    if (!std::exchange(backup_failed_, failed) && failed) {
      journal_.Record("", "backup_failed", "the lake's state could not be backed up");
    }
    if (failed) return;
    backed_up_ = watermark_.position;
  }
  stream_->Acknowledge(watermark_.position);
}

void Session::Spend(int64_t tables) {
  const Options& options = context_.options;
  report_.status.table_commits += tables;
  if (!options.interval_stretches || !catalog::IsInBucket(context_.definition.warehouse)) return;
  stretch_ = budget_.Spend(tables, env_.clock.Monotonic());
  if (stretch_ <= options.commit_interval || std::exchange(stretch_noted_, true)) return;
  journal_.Note("", "commit_budget",
                Format("committing less often, to stay within {} table commits a day; raise "
                       "commit_budget, or set commit_interval, for fresher tables",
                       FormatCount(options.commit_budget)));
}

catalog::CommitOptions Session::CommitOptions() const {
  return {
      .precondition = [this] { lease_.Check(); }, .stop = context_.stop, .apart_if_need_be = true};
}

// Between two commits the tables' heads are all at one position, unless a crash came between the
// commits of a database's tables. Those are level again once the watermark has caught up.
void Session::CutTags() {
  const History& history = context_.options.history;
  const Instant now = env_.clock.Now();
  const std::vector<Instant> boundaries = DueBoundaries(history, tagged_, now);
  const auto is_ahead = [this](const MirroredTable* table) {
    return table->phase() == Phase::kStreaming && table->from() > watermark_.position;
  };
  if (boundaries.empty() ||
      (!context_.options.database.empty() && std::ranges::any_of(tables_.All(), is_ahead)))
    return;
  TakeTurn();
  std::vector<iceberg::TableName> names;
  for (const MirroredTable* table : tables_.All()) {
    if (table->phase() == Phase::kStreaming && !table->is_spooling())
      names.push_back(table->lake_name());
  }
  std::vector<std::unique_ptr<iceberg::Change>> owned;
  std::vector<const iceberg::Change*> changes;
  for (size_t i = 0; const iceberg::MetadataPtr& table : context_.lake.catalog.LoadAll(names)) {
    const iceberg::TableName& name = names[i++];
    if (!table || !table->current_snapshot_id()) continue;
    std::vector<iceberg::Alteration> tags;
    for (const Instant boundary : boundaries) tags.emplace_back(TagAt(history, boundary, *table));
    if (auto change = iceberg::AlterTable(env_, name, tags, *table)) {
      changes.push_back(owned.emplace_back(std::move(change)).get());
    }
  }
  try {
    catalog::Commit(env_, context_.lake.catalog, changes, CommitOptions());
  } catch (const Error& error) {
    const Code code = error.code();
    if (context_.options.database.empty() ||
        (code != Code::kInvalid && code != Code::kUnsupported && code != Code::kDenied))
      throw;
    journal_.Warn("", "history",
                  Format("its catalog takes no tags, so set history = 'none': {}", error.what()));
  }
  tagged_ = now;
  journal_.Set(kTaggedKey, Encode(Tagged{tagged_}));
}

void Session::TellAutopilot() {
  if (context_.autopilot == nullptr) return;
  std::vector<MirroredTable*> tables = tables_.All();
  std::erase_if(tables, [](const auto* table) { return table->phase() != Phase::kStreaming; });
  std::vector<std::string> copies;
  for (const MirroredTable* table : tables) copies.push_back(table->name() + table->index_id());
  if (std::exchange(maintained_, copies) == copies) return;
  std::vector<maintenance::JobTable> told;
  for (const MirroredTable* table : tables) told.push_back(table->ForAutopilot());
  context_.autopilot->SetTables(context_.name, std::move(told));
}

// False if there was nothing to commit.
bool Session::Commit() {
  const source::Position position = stream_->position();
  std::vector<MirroredTable*> tables = tables_.Showable(position);
  for (const MirroredTable* table : tables) tables_.DropOutgoing(table->name());
  for (MirroredTable* table : tables_.All()) {
    if (table->has_pending()) tables.push_back(table);
  }
  if (!tables.empty()) TakeTurn();
  std::vector<iceberg::SnapshotEdit> edits(tables.size());
  ForEachTable(tables, [&](size_t i) { edits[i] = tables[i]->Prepare(position); });

  std::deque<iceberg::SnapshotChange> owned;
  std::vector<iceberg::SnapshotId> snapshots;
  std::vector<const iceberg::Change*> changes;
  for (size_t i = 0; i < tables.size(); ++i) {
    if (!tables[i]->active()) continue;
    edits[i].summary[iceberg::kPositionSummary] = source_.ToString(position);
    snapshots.push_back(edits[i].snapshot_id);
    changes.push_back(&owned.emplace_back(std::move(edits[i])));
    tables[i]->Offer();
  }
  std::erase_if(tables, [](const MirroredTable* table) { return !table->active(); });
  if (tables.empty()) return false;
  journal_.Write();

  std::vector<iceberg::MetadataPtr> committed;
  try {
    committed = catalog::Commit(env_, context_.lake.catalog, changes, CommitOptions());
  } catch (const Error& error) {
    if (error.code() == Code::kUnknownOutcome) {
      for (MirroredTable* table : tables) table->HandOver();
    }
    throw;
  }
  for (MirroredTable* table : tables) table->HandOver();
  // A table that had to be loaded again may hold another's commit too, which the next session
  // follows.
  for (size_t i = 0; i < tables.size(); ++i) {
    if (committed[i]->current_snapshot_id() == snapshots[i]) continue;
    throw Error(Code::kConflict, "another writer changed table {} just after a commit",
                tables[i]->name());
  }
  for (size_t i = 0; i < tables.size(); ++i) tables[i]->Committed(committed[i]);
  Spend(std::ssize(tables));
  return true;
}

void Session::NoteProgress() {
  ++progress_;
  report_.status.error.clear();
}

void Session::NoteLag() {
  const std::optional<Instant> oldest = stream_->oldest_buffered();
  if (uncommitted_ || !oldest) return;
  uncommitted_ = true;
  report_.behind_since = *oldest + clock_offset_;
}

void Session::NoteCheckpoint(const Look& latest) {
  uncommitted_ = false;
  report_.behind_since.reset();
  if (look_.head > watermark_.position || context_.definition.paused) return;
  if (report_.level_at || tables_.Has(Phase::kStreaming)) {
    report_.level_at = latest.head <= watermark_.position ? latest.time : look_.time;
  }
  look_ = latest;
}

void Session::UpdateReport() {
  Status& status = report_.status;
  status.updated = env_.clock.Now();
  status.position = source_.ToString(watermark_.position);
  status.state = tables_.IsCopying() ? "copying" : "streaming";
  if (context_.definition.paused) status.state = "paused";
  if (!status.error.empty()) status.state = "retrying";
  status.tables = tables_.Statuses();
  // The source is known to be ahead, but has not yet sent what it has.
  if (!uncommitted_ && look_.head > stream_->position() &&
      status.updated - look_.time > kHeartbeat) {
    report_.behind_since = report_.level_at.value_or(look_.time);
  }
}

void Session::WriteJournal() {
  for (const std::string& note : stream_->TakeNotes()) journal_.Note("", "backlog", note);
  UpdateReport();
  const std::string warning = WarningOf(report_, context_.options, env_.clock.Now());
  if (!std::exchange(warned_, !warning.empty()) && warned_) {
    journal_.Warn("", "retained_log", warning);
  }
  journal_.Set(kReportKey, Encode(report_));
  journal_.Write();
  last_write_ = env_.clock.Monotonic();
  lag_written_ = report_.behind_since.has_value();
}

void Session::Close() {
  copier_.reset();
  Acknowledge(backed_up_ != watermark_.position);
  stream_->Close();
}

}  // namespace tarn::mirror
