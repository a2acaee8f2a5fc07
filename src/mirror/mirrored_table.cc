#include "mirror/mirrored_table.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/catalog.h"
#include "catalog/commit.h"
#include "catalog/location.h"
#include "iceberg/definition_change.h"
#include "iceberg/rows_origin.h"
#include "iceberg/schema_json.h"
#include "iceberg/table.h"
#include "maintenance/files.h"
#include "mirror/index_files.h"
#include "mirror/reshape.h"

namespace tarn::mirror {
namespace {

constexpr uint64_t kFewestManifestsToMerge = 30;
constexpr int64_t kMaxHeldBytes = int64_t{4} << 30;  // Of one paused table's changes.
// Writing a table again holds the others up, so a larger one is copied in the background.
constexpr int64_t kMaxRewriteBytes = int64_t{1} << 30;

std::string RangeKey(const std::string& copy_id, size_t index) {
  return Format("{}{}/{}", kRangePrefix, copy_id, index);
}

}  // namespace

std::string ValueOptionsOf(const Definition& definition) {
  std::string text = "options";
  for (const char* name : {"column_types", "numeric_as", "numeric_rounding"}) {
    const auto found = definition.options.find(name);
    if (found != definition.options.end()) text += Format(" {}={}", name, found->second);
  }
  return text;
}

void FinishRename(const Context& context, TableRecord& record) {
  catalog::Catalog& catalog = context.lake.catalog;
  const std::string& prefix = context.options.namespace_prefix;
  const FormerName former = std::exchange(record.former_name, std::nullopt).value();
  const iceberg::TableName from{prefix + former.schema_name, former.table_name};
  const iceberg::TableName to{prefix + record.schema_name, record.table_name};
  const std::optional<Progress> progress = ProgressOf(catalog.Load(from).get());
  if (!progress || progress->copy_id != record.copy.id || catalog.Load(to)) return;
  catalog.CreateNamespace(to.space);
  catalog.RenameTable(from, to);
}

MirroredTable::MirroredTable(const Context& context, Journal& journal, const char* key_prefix,
                             std::string name, TableRecord record)
    : context_(context),
      journal_(journal),
      key_prefix_(key_prefix),
      name_(std::move(name)),
      record_(std::move(record)) {}

iceberg::TableName MirroredTable::lake_name() const {
  return {context_.options.namespace_prefix + record_.schema_name, record_.table_name};
}

const std::string& MirroredTable::index_id() const {
  return record_.copy.index_id.empty() ? record_.copy.id : record_.copy.index_id;
}

bool MirroredTable::has_pending() const {
  if (record_.held) return !paused();
  return record_.reshaping || (applier_ && applier_->has_pending());
}

void MirroredTable::Save() { journal_.Set(key_prefix_ + name_, Encode(record_)); }

TableStatus MirroredTable::Status() const {
  TableStatus status{.name = name_, .state = "copying", .rows = record_.rows};
  if (phase() == Phase::kStreaming) {
    status.state = "streaming";
    status.progress = 1;
  } else if (phase() == Phase::kFailed) {
    status.state = "failed";
    status.error = record_.reason;
  } else if (phase() == Phase::kPaused) {
    status.state = "paused";
    if (!paused()) {
      status.error = Format(
          "it needs a fresh copy, because {}; allow that with ALTER MIRROR ... RESYNC TABLE or "
          "RESUME",
          record_.reason);
    }
  } else if (phase() == Phase::kDropped) {
    status.state = "dropped";
  } else if (phase() == Phase::kCopying) {
    status.rows = copied_rows_ + control_->unrecorded_rows;
    int64_t total_bytes = 1;
    for (const source::Range& range : record_.copy.ranges) total_bytes += range.bytes;
    const auto bytes = static_cast<double>(copied_bytes_ + control_->unrecorded_bytes);
    status.progress = ShowableFrom() ? 1 : std::min(bytes / static_cast<double>(total_bytes), 0.99);
  }
  if (paused() && (active() || phase() == Phase::kWaiting)) status.state = "paused";
  return status;
}

void MirroredTable::Resume(iceberg::MetadataPtr stored, FinishedRanges finished) {
  metadata_ = std::move(stored);
  finished_ = std::move(finished);
  UpgradeFormat();
  if (record_.reshaping) {
    SettleReshaping(record_, metadata_.get());
    Save();
  }
  const Step step = Recover(record_, metadata_.get());
  if (step.action == Step::Action::kCopy) return Wait(step.reason);
  if (step.action == Step::Action::kShown || phase() == Phase::kStreaming) return ResumeStreaming();
  if (phase() != Phase::kCopying) return;
  PinOldRows();
  from_ = record_.copy.from;
  for (const auto& [index, range] : finished_) {
    copied_bytes_ += record_.copy.ranges.at(index).bytes;
    for (const table::DataFile& file : range.files) copied_rows_ += file.rows;
  }
  // With no key, a row that moved between two snapshots could not be told from its equals.
  if (!record_.copy.resumable && !finished_.empty() && !ShowableFrom()) {
    return Wait("it has no key, and its copy was interrupted");
  }
  try {
    OpenSpool();
    spec_ = PartitioningOf(context_.definition.Of(name_), iceberg::ParseSchema(record_.copy.schema),
                           metadata_.get(), context_.lake.env.random);
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt && error.code() != Code::kInvalid) throw;
    return Wait(error.what());
  }
  if (paused()) return;
  journal_.Note(name_, "copy_resumed",
                Format("resuming its copy, with {} of {} ranges kept", finished_.size(),
                       record_.copy.ranges.size()));
}

void MirroredTable::ResumeStreaming() {
  if (!record_.held) record_.copy.spool_bytes = 0;
  record_.held = paused() || record_.copy.spool_bytes > 0;
  BecomeStreaming();
  try {
    if (record_.held) OpenSpool();
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt) throw;
    Wait(error.what());
  }
}

void MirroredTable::Adopt(const source::TableInfoPtr& info) {
  info_ = info;
  record_.fingerprint = info->fingerprint;
  record_.excluded = info->excluded;
  record_.columns.clear();
  if (info->excluded.empty()) return;
  for (const source::Column& column : info->columns) record_.columns.insert(column.name);
}

bool MirroredTable::Describe(const source::TableInfoPtr& info) {
  if (info_ && info->fingerprint == record_.fingerprint) return false;
  Adopt(info);
  Save();
  return true;
}

void MirroredTable::Reshape(const source::Reshape& reshape) {
  if (spool_) throw Error(Code::kCorrupt, "its earlier changes were being held");
  if (!applier_ || !applier_->has_pending()) FollowCompactions();
  const OwnColumns own = context_.options.own_columns;
  const ReshapePlan plan = PlanReshape(record_, *metadata_, reshape, own);
  Copy& copy = record_.copy;
  if (!record_.reshaping) {
    record_.reshaping = {record_.fingerprint, record_.shape, copy.schema, copy.index_id};
  }
  Adopt(reshape.table);
  record_.shape = ShapeOf(*info_, own);
  copy.schema = iceberg::SchemaToJson(plan.schema);
  copy.last_field_id = plan.last_field_id;
  if (plan.rekeys) copy.index_id = context_.lake.env.random.Uuid();
  if (!plan.fills.empty()) {
    MakeApplier();
    if (applier_->CountBytes() > kMaxRewriteBytes) {
      throw Error(Code::kCorrupt, "its stored rows need the default");
    }
  }
  if (applier_) applier_->Reshape(MakeLayout(), plan);
  Save();
  journal_.Note(name_, "schema_change", reshape.summary);
}

void MirroredTable::Rename(const source::TableInfo& info) {
  journal_.Erase(key_prefix_ + name_);
  journal_.Note(info.name, "renamed", Format("it was named {}", name_));
  record_.former_name = {std::exchange(record_.schema_name, info.schema),
                         std::exchange(record_.table_name, info.table)};
  name_ = info.name;
  info_.reset();
  Save();
  journal_.Write();
  FinishRename(context_, record_);
  Save();
}

void MirroredTable::NoteDoubt(const source::Doubt& doubt) {
  if (!std::exchange(record_.doubt, doubt)) journal_.Warn(name_, "doubt", doubt.message);
  Save();
}

void MirroredTable::StartCopy(const source::TableInfoPtr& info, const source::Renames& renames,
                              source::Position from) {
  const storage::Env& env = context_.lake.env;
  const OwnColumns own = context_.options.own_columns;
  const TableSettings& settings = context_.definition.Of(name_);
  Leave(Phase::kCopying, "");
  Adopt(info);
  from_ = from;
  record_.shape = ShapeOf(*info, own);
  record_.arrangement = ArrangementOf(settings, own);
  metadata_ = context_.lake.catalog.Load(lake_name());
  if (const std::string problem = OwnershipProblem(context_.name, metadata_.get());
      !problem.empty()) {
    return Fail(problem, true);
  }
  RenameColumns(renames);
  const table::Schema schema = LakeSchema(*info, own, metadata_.get());
  try {
    spec_ = PartitioningOf(settings, schema, metadata_.get(), env.random);
  } catch (const Error& error) {
    if (error.code() != Code::kInvalid) throw;
    return Fail(Format("{}; give it another with ALTER MIRROR ... ADD TABLE", error.what()), true);
  }
  UpgradeFormat();
  PinOldRows();

  Copy& copy = record_.copy;
  copy.id = env.random.Uuid();
  copy.location =
      metadata_ ? metadata_->location
                : catalog::NewTableLocation(context_.definition.warehouse, lake_name(), env.random);
  copy.data_folder = metadata_ ? metadata_->data_folder() : copy.location + "/data";
  copy.schema = iceberg::SchemaToJson(schema);
  copy.spec_id = spec_.id;
  copy.from = from;
  copy.resumable = info->unique_key;
  OpenSpool();
  Save();
}

// It makes no snapshot, so the table's progress stays as it is.
void MirroredTable::Alter(const std::vector<iceberg::Alteration>& alterations) {
  const storage::Env& env = context_.lake.env;
  const auto change = iceberg::AlterTable(env, lake_name(), alterations, *metadata_);
  metadata_ =
      catalog::Commit(env, context_.lake.catalog, {change.get()}, {.stop = context_.stop}).front();
}

void MirroredTable::UpgradeFormat() {
  const int32_t wanted = context_.options.format_version;
  if (!metadata_ || metadata_->format_version >= wanted ||
      !OwnershipProblem(context_.name, metadata_.get()).empty()) {
    return;
  }
  Alter({iceberg::ChangeProperties{.set = {{"format-version", std::to_string(wanted)}}}});
  journal_.Note(name_, "upgraded", Format("its table is now of format v{}", wanted));
}

// A copy finds a column's field id by its name, and deleted rows keep their values by that id.
void MirroredTable::RenameColumns(const source::Renames& renames) {
  for (const auto& [name, old] : renames) {
    if (!metadata_ || metadata_->schema().Find(name) || !metadata_->schema().Find(old)) continue;
    try {
      Alter({iceberg::RenameColumn{{old}, name}});
    } catch (const Error& error) {
      if (error.code() != Code::kInvalid && error.code() != Code::kExists) throw;
    }
  }
}

void MirroredTable::OpenSpool() {
  spool_ =
      std::make_unique<Spool>(SpoolFolder(context_.lake, context_.definition) / record_.copy.id,
                              record_.copy.spool_bytes, context_.lake.env.memory.pool());
}

void MirroredTable::Leave(Phase phase, const std::string& reason) {
  if (!record_.copy.offered) journal_.Discard(CopiedFiles());
  EraseRanges();
  applier_.reset();
  from_ = {};
  record_.phase = phase;
  record_.reason = reason;
  record_.failed_under.clear();
  record_.copy = {};
  record_.held = false;
  record_.doubt.reset();
  record_.reshaping.reset();
  Save();
}

void MirroredTable::EraseRanges() {
  for (const auto& [index, range] : finished_) journal_.Erase(RangeKey(record_.copy.id, index));
  finished_.clear();
  record_.copy.ranges.clear();
  std::exchange(control_, std::make_shared<CopyControl>())->cancelled = true;
  copied_rows_ = 0;
  copied_bytes_ = 0;
  spool_.reset();
  pin_.reset();
}

void MirroredTable::Wait(const std::string& reason) { Leave(Phase::kWaiting, reason); }

void MirroredTable::AwaitUser(const std::string& reason) {
  if (phase() == Phase::kPaused) return;
  Leave(Phase::kPaused, reason);
  if (!paused()) journal_.Warn(name_, "paused", Status().error);
}

void MirroredTable::Fail(const std::string& reason, bool until_options_change) {
  if (phase() == Phase::kFailed && record_.reason == reason) return;
  Leave(Phase::kFailed, reason);
  if (until_options_change) record_.failed_under = ValueOptionsOf(context_.definition);
  Save();
  journal_.Warn(name_, "failed", "stopped: " + reason);
}

void MirroredTable::MarkDropped(const std::string& reason) {
  if (phase() == Phase::kDropped) return;
  Leave(Phase::kDropped, reason);
  if (record_.shown) {
    journal_.Note(name_, "dropped", reason + "; its last committed rows stay in the lake");
  } else {
    Forget();
  }
}

std::unique_ptr<MirroredTable> MirroredTable::MakeSuccessor(const std::string& reason,
                                                            bool asked_for) {
  TableRecord record{.schema_name = record_.schema_name,
                     .table_name = record_.table_name,
                     .reason = reason,
                     .shown = record_.shown,
                     .rows = record_.rows,
                     .asked_for = asked_for};
  // These guard the exclusions. To resync a stopped table is to accept its columns as they are.
  if (phase() != Phase::kFailed) {
    record.fingerprint = record_.fingerprint;
    record.excluded = record_.excluded;
    record.columns = record_.columns;
  }
  auto successor = std::make_unique<MirroredTable>(context_, journal_, key_prefix_, name_, record);
  successor->Save();
  key_prefix_ = kOutgoingPrefix;
  Save();
  return successor;
}

void MirroredTable::Forget() {
  Leave(Phase::kDropped, "");
  journal_.Erase(key_prefix_ + name_);
}

Layout MirroredTable::MakeLayout() const {
  const Copy& copy = record_.copy;
  Layout layout{
      .schema = iceberg::ParseSchema(copy.schema),
      .source_columns = info_->columns.size(),
      .own_columns = context_.options.own_columns,
      .spec = spec_,
      .unique_key = info_->unique_key,
      .data_folder = copy.data_folder,
      .index_folder = IndexFolder(context_.lake, context_.definition) / index_id(),
      .hash_seed = XXH3_64bits(copy.id.data(), copy.id.size()),
      .limits = context_.limits,
      .format_version = metadata_ ? metadata_->format_version : context_.options.format_version};
  for (size_t i = 0; i < info_->columns.size(); ++i) {
    if (info_->columns[i].key) layout.key_columns.push_back(static_cast<int>(i));
  }
  return layout;
}

std::optional<CopyTask> MirroredTable::MakeCopyTask() {
  if (phase() != Phase::kCopying || paused() || ShowableFrom()) return std::nullopt;
  CopyTask task{
      .copy_id = record_.copy.id, .table = info_, .layout = MakeLayout(), .control = control_};
  task.insertion_times =
      std::make_shared<InsertionTimes>(context_.lake.env, task.layout, metadata_, context_.stop);
  if (!finished_.empty()) task.ranges = record_.copy.ranges;
  for (const auto& [index, range] : finished_) task.finished.insert(index);
  return task;
}

void MirroredTable::Record(CopyEvent::Planned plan) {
  record_.copy.planned = true;
  record_.copy.planned_at = plan.snapshot;
  record_.copy.ranges = std::move(plan.ranges);
  Save();
}

void MirroredTable::Record(CopyEvent::Finished finished) {
  for (const table::DataFile& file : finished.range.files) {
    copied_rows_ += file.rows;
    control_->unrecorded_rows -= file.rows;
  }
  copied_bytes_ += record_.copy.ranges.at(finished.index).bytes;
  control_->unrecorded_bytes -= finished.reported_bytes;
  journal_.CountAltered(name_, finished.altered);
  journal_.Set(RangeKey(record_.copy.id, finished.index), Encode(finished.range));
  finished_[finished.index] = std::move(finished.range);
}

std::optional<source::Position> MirroredTable::ShowableFrom() const {
  const std::optional<Window> window = CatchUpWindow(record_.copy, finished_);
  if (phase() != Phase::kCopying || !window) return std::nullopt;
  return window->exact_from;
}

std::vector<table::DataFile> MirroredTable::CopiedFiles() const {
  std::vector<table::DataFile> files;
  for (const auto& [index, range] : finished_) {
    files.insert(files.end(), range.files.begin(), range.files.end());
  }
  return files;
}

// Any other change of the table makes the next commit fail, and the next session then sees to it.
void MirroredTable::FollowCompactions() {
  const iceberg::MetadataPtr latest = context_.lake.catalog.Load(lake_name());
  const std::optional<Progress> progress = ProgressOf(metadata_.get());
  if (!latest || !progress || latest->current_snapshot_id() == metadata_->current_snapshot_id() ||
      Recover(record_, latest.get()).action != Step::Action::kKeep ||
      !iceberg::OnlyCompactedSince(*latest, progress->snapshot_id)) {
    return;
  }
  metadata_ = latest;
  if (!applier_) return;
  std::unique_ptr<Applier> applier = std::move(applier_);
  if (applier->Follow(latest, iceberg::Table(context_.lake.env, latest).PlanScan({}),
                      context_.stop)) {
    applier_ = std::move(applier);
  }
}

maintenance::JobTable MirroredTable::ForAutopilot() const {
  const auto stage = [env = context_.lake.env, layout = MakeLayout()](
                         const std::vector<table::DataFile>& files, const std::stop_token& stop) {
    StageRuns(env, layout, files, stop);
  };
  return {lake_name(), context_.options.maintenance, stage};
}

void MirroredTable::PinOldRows() {
  const std::optional<iceberg::SnapshotId> id =
      metadata_ ? metadata_->current_snapshot_id() : std::nullopt;
  if (id)
    pin_ = context_.lake.state.upkeep().Pin(maintenance::UpkeepKey(*metadata_),
                                            static_cast<int64_t>(*id));
}

void MirroredTable::MakeApplier() {
  if (applier_) return;
  const storage::Env& env = context_.lake.env;
  applier_ = std::make_unique<Applier>(env, MakeLayout(), metadata_,
                                       iceberg::Table(env, metadata_).PlanScan({}), context_.stop);
}

void MirroredTable::Accept(const source::TableChanges& changes) {
  if (spool_) return spool_->Append(changes);
  if (!applier_ || !applier_->has_pending()) FollowCompactions();
  MakeApplier();
  applier_->Apply(changes, {});
}

void MirroredTable::ReplaySpool(const Window& window, const std::function<void()>& make_applier) {
  spool_->Replay(MakeLayout(), [&](const source::TableChanges& changes) {
    if (context_.stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    make_applier();
    applier_->Apply(changes, window);
  });
}

iceberg::SnapshotEdit MirroredTable::Prepare(source::Position position) {
  iceberg::SnapshotEdit edit{.table = lake_name(),
                             .snapshot_id = iceberg::NewSnapshotId(context_.lake.env.random)};
  if (phase() == Phase::kCopying) {
    PrepareShow(edit);
  } else if (!applier_ || !applier_->has_pending()) {
    FollowCompactions();
  }
  if (record_.held) ReplaySpool({from_, from_}, [this] { MakeApplier(); });
  if (record_.reshaping) {
    edit.schema = iceberg::ParseSchema(record_.copy.schema);
    record_.reshaping->snapshot_id = edit.snapshot_id;
  }
  Progress progress{record_.copy.id, position, edit.snapshot_id,
                    phase() == Phase::kCopying ? copied_rows_ : record_.rows};
  if (applier_) {
    const Applier::Pending& pending = applier_->Prepare();
    if (pending.truncated) {
      edit.remove_all_files = metadata_ != nullptr;
      edit.added_files.clear();
    }
    edit.added_files.insert(edit.added_files.end(), pending.files.begin(), pending.files.end());
    progress.rows = pending.rows;
  }
  if (metadata_) edit.expected = iceberg::ExpectedHead{metadata_->current_snapshot_id()};
  edit.set_properties[kProgressProperty] = Encode(progress);
  return edit;
}

void MirroredTable::PrepareShow(iceberg::SnapshotEdit& edit) {
  metadata_ = context_.lake.catalog.Load(lake_name());
  const Layout layout = MakeLayout();
  if (!OwnershipProblem(context_.name, metadata_.get()).empty() || (!metadata_ && spec_.id != 0) ||
      (metadata_ && metadata_->location != record_.copy.location) ||
      (metadata_ && (LakeSchema(*info_, layout.own_columns, metadata_.get()) != layout.schema ||
                     spec_.id != record_.copy.spec_id ||
                     std::ranges::any_of(metadata_->specs, [&](const iceberg::PartitionSpec& spec) {
                       return spec.id == spec_.id && spec != spec_;
                     })))) {
    throw Error(Code::kCorrupt, "something else changed its table in the lake");
  }
  if (metadata_) {
    edit.remove_all_files = true;
    if (metadata_->schema() != layout.schema) edit.schema = layout.schema;
    edit.spec = spec_;
  } else {
    edit.create = iceberg::NewTable{.location = record_.copy.location,
                                    .schema = layout.schema,
                                    .partition_fields = spec_.fields,
                                    .format_version = layout.format_version};
    // The tables commit together, so one threshold would have them all merge in one slow commit.
    edit.set_properties["commit.manifest.min-count-to-merge"] =
        std::to_string(kFewestManifestsToMerge + (layout.hash_seed % kFewestManifestsToMerge));
    // Each metadata file lists every snapshot, so with no expiry they would soon fill any disk.
    if (!context_.options.maintenance) {
      edit.set_properties["write.metadata.delete-after-commit.enabled"] = "true";
    }
  }
  edit.set_properties[kOwnerProperty] = context_.name;
  edit.added_files = CopiedFiles();

  const auto make_applier = [&] {
    if (applier_) return;
    std::vector<table::ScanTask> tasks;
    for (const table::DataFile& file : edit.added_files) tasks.push_back({file, file.path});
    applier_ =
        std::make_unique<Applier>(context_.lake.env, layout, metadata_, tasks, context_.stop);
  };
  const Window window = CatchUpWindow(record_.copy, finished_).value_or(Window{});
  ReplaySpool(window, make_applier);
  if (record_.doubt && record_.doubt->commit < window.from) record_.doubt.reset();
  if (!metadata_ || !layout.soft_deletes()) return;
  make_applier();
  try {
    applier_->KeepDeletedRowsOf(metadata_);
  } catch (const Error& error) {
    // The copy may be what mends the table.
    if (error.code() != Code::kCorrupt && error.code() != Code::kNotFound) throw;
    lost_deleted_rows_ = error.what();
  }
}

void MirroredTable::Offer() {
  if (!lost_deleted_rows_.empty()) {
    journal_.Warn(name_, "deleted_rows_lost",
                  "its deleted rows cannot be kept: " + std::exchange(lost_deleted_rows_, ""));
  }
  if (phase() == Phase::kCopying) record_.copy.offered = true;
  if (phase() == Phase::kCopying || record_.reshaping) Save();
}

void MirroredTable::HandOver() {
  if (applier_) applier_->HandOver();
}

void MirroredTable::Committed(iceberg::MetadataPtr metadata) {
  if (applier_) applier_->Committed(metadata);
  metadata_ = std::move(metadata);
  record_.reshaping.reset();
  record_.held = false;
  spool_.reset();
  BecomeStreaming();
}

void MirroredTable::BecomeStreaming() {
  const Progress progress = ProgressOf(metadata_.get()).value_or(Progress{});
  if (phase() == Phase::kCopying) EraseRanges();
  from_ = progress.position;
  record_.phase = Phase::kStreaming;
  record_.shown = true;
  record_.asked_for = false;
  spec_ = metadata_->SpecById(record_.copy.spec_id);
  record_.committed = progress.position;
  record_.rows = progress.rows;
  Save();
}

void MirroredTable::SyncSpool() {
  if (!spool_) return;
  const int64_t bytes = spool_->Sync();
  if (record_.held && bytes > kMaxHeldBytes) return Wait("it changed too much while paused");
  if (std::exchange(record_.copy.spool_bytes, bytes) != bytes) Save();
}

}  // namespace tarn::mirror
