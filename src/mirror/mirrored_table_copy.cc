#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/location.h"
#include "iceberg/schema_json.h"
#include "maintenance/files.h"
#include "mirror/mirrored_table.h"
#include "mirror/reshape.h"

// How a MirroredTable starts a copy, and keeps its books.
namespace tarn::mirror {
namespace {

std::string RangeKey(const std::string& copy_id, size_t index) {
  return Format("{}{}/{}", kRangePrefix, copy_id, index);
}

}  // namespace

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
  if (const auto other = context_.options.database.empty()
                             ? std::nullopt
                             : context_.lake.catalog.CurrentView()->FindOther(lake_name())) {
    return Fail(
        Format("its name is that of {}; give this mirror a namespace_prefix", other->description),
        true);
  }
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

  catalog::Site site{metadata_ ? metadata_->location : ""};
  try {
    const std::string& warehouse = context_.definition.warehouse;
    if (!metadata_)
      site = Place(schema, warehouse.empty()
                               ? ""
                               : catalog::NewTableLocation(warehouse, lake_name(), env.random));
  } catch (const Error& error) {
    if (IsRefusedName(error)) return Fail(error.what(), true);
    if (error.code() != Code::kInvalid && error.code() != Code::kUnsupported) throw;
    return Fail(error.what(), false);
  }
  if (site.empty_table) return StartCopy(info, renames, from);  // On the ids that the catalog gave.

  Copy& copy = record_.copy;
  copy.id = env.random.Uuid();
  copy.location = site.location;
  copy.data_folder = metadata_ ? metadata_->data_folder() : copy.location + "/data";
  copy.schema = iceberg::SchemaToJson(schema);
  copy.spec_id = spec_.id;
  copy.from = from;
  copy.resumable = info->unique_key;
  OpenSpool();
  Save();
}

catalog::Site MirroredTable::Place(const table::Schema& schema, const std::string& location) const {
  return context_.lake.catalog.Place(lake_name(),
                                     {.format_version = context_.options.format_version,
                                      .location = location,
                                      .schemas = {{.schema = schema}},
                                      .specs = {{.fields = spec_.fields}},
                                      .properties = {{kOwnerProperty, context_.name}}});
}

bool MirroredTable::IsRefusedName(const Error& error) const {
  return context_.outpost != nullptr && error.code() == Code::kExists;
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

void MirroredTable::PinOldRows() {
  const std::optional<iceberg::SnapshotId> id =
      metadata_ ? metadata_->current_snapshot_id() : std::nullopt;
  if (id)
    pin_ = context_.lake.state.upkeep().Pin(maintenance::UpkeepKey(*metadata_),
                                            static_cast<int64_t>(*id));
}

}  // namespace tarn::mirror
