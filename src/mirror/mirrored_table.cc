#include "mirror/mirrored_table.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/commit.h"
#include "iceberg/definition_change.h"
#include "iceberg/schema_json.h"
#include "mirror/index_files.h"
#include "mirror/lake_names.h"
#include "mirror/reshape.h"

namespace tarn::mirror {
namespace {

constexpr int64_t kMaxHeldBytes = int64_t{4} << 30;  // Of one paused table's changes.
// Writing a table again holds the others up, so a larger one is copied in the background.
constexpr int64_t kMaxRewriteBytes = int64_t{1} << 30;

// An agent's server refuses a table that has left the mirror, or a name that is not to be had. That
// must not stop the other tables.
template <typename Work>
void IfServerAllows(const Context& context, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (context.outpost == nullptr || error.code() != Code::kDenied) throw;
  }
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
  const FormerName former = std::exchange(record.former_name, std::nullopt).value();
  const iceberg::TableName from =
      LakeName(context.lake, context.options, former.schema_name, former.table_name);
  const iceberg::TableName to =
      LakeName(context.lake, context.options, record.schema_name, record.table_name);
  const iceberg::MetadataPtr table = catalog.Load(from);
  const std::optional<Progress> progress = ProgressOf(table.get());
  if (!progress || progress->copy_id != record.copy.id) return;
  if (const iceberg::MetadataPtr taken = catalog.Load(to)) {
    // Glue renames by copying the entry, and a crash may leave both.
    if (from != to && taken->file == table->file) catalog.DropTable(from);
    return;
  }
  IfServerAllows(context, [&] {
    catalog.CreateNamespace(to.space);
    catalog.RenameTable(from, to);
  });
}

MirroredTable::MirroredTable(const Context& context, Journal& journal, const char* key_prefix,
                             std::string name, TableRecord record)
    : context_(context),
      journal_(journal),
      key_prefix_(key_prefix),
      name_(std::move(name)),
      record_(std::move(record)) {}

iceberg::TableName MirroredTable::lake_name() const {
  return LakeName(context_.lake, context_.options, record_.schema_name, record_.table_name);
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
    const table::Schema schema = iceberg::ParseSchema(record_.copy.schema);
    spec_ = PartitioningOf(context_.definition.Of(name_), schema, metadata_.get(),
                           context_.lake.env.random);
    const catalog::Site site =
        metadata_ ? catalog::Site{record_.copy.location} : Place(schema, record_.copy.location);
    if (site.empty_table) return Wait("its empty table was dropped");
    if (context_.outpost != nullptr && site.location != record_.copy.location) {
      return Wait("the server has given it another folder");
    }
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt && error.code() != Code::kInvalid && !IsRefusedName(error))
      throw;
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
  IfServerAllows(context_, [&] {
    Alter({iceberg::ChangeProperties{.set = {{"format-version", std::to_string(wanted)}}}});
    journal_.Note(name_, "upgraded", Format("its table is now of format v{}", wanted));
  });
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

maintenance::JobTable MirroredTable::ForAutopilot() const {
  const auto stage = [env = context_.lake.env, layout = MakeLayout()](
                         const std::vector<table::DataFile>& files, const std::stop_token& stop) {
    StageRuns(env, layout, files, stop);
  };
  return {lake_name(), context_.options.maintenance, stage};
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
