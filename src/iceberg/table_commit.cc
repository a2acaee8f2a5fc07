#include "iceberg/table_commit.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/paths.h"
#include "iceberg/schema_json.h"
#include "iceberg/schema_rules.h"
#include "iceberg/sort_order.h"

namespace tarn::iceberg {
namespace {

constexpr int64_t kDefaultPreviousVersions = 100;

template <typename Items>
bool HasId(const Items& items, int32_t id) {
  return std::ranges::any_of(items, [id](const auto& item) { return item.id == id; });
}

// Whether a requirement holds, or an update still fits, on a table that exists.
struct Checker {
  const Metadata& base;

  bool operator()(const AssertCreate& /*create*/) const { return false; }
  bool operator()(const AssertTableUuid& wanted) const { return base.uuid == wanted.uuid; }
  bool operator()(const AssertRefSnapshotId& wanted) const {
    const auto ref = base.refs.find(wanted.ref);
    return ref == base.refs.end() ? !wanted.snapshot_id
                                  : ref->second.snapshot_id == wanted.snapshot_id;
  }
  bool operator()(const AssertLastAssignedFieldId& wanted) const {
    return base.last_column_id == wanted.id;
  }
  bool operator()(const AssertCurrentSchemaId& wanted) const {
    return base.current_schema_id == wanted.id;
  }
  bool operator()(const AssertDefaultSpecId& wanted) const {
    return base.default_spec_id == wanted.id;
  }
  bool operator()(const AddSchema& add) const { return !HasId(base.schemas, add.id); }
  bool operator()(const AddSpec& add) const { return !HasId(base.specs, add.spec.id); }
  bool operator()(const AddSnapshot& add) const {
    return add.snapshot.sequence_number > base.last_sequence_number;
  }
  bool operator()(const auto& /*other_update*/) const { return true; }
};

struct Updater {
  Metadata& metadata;
  std::vector<SnapshotId>& added;  // By this commit so far.

  void operator()(const AssignUuid& update) const { metadata.uuid = update.uuid; }
  void operator()(const SetLocation& update) const {
    metadata.location = TrimSlashes(update.location);
  }
  void operator()(const AddSchema& update) const {
    CheckSchema(update.schema);
    metadata.schemas.push_back(
        {.id = update.id, .schema = update.schema, .json = SchemaToJson(update.schema, update.id)});
    metadata.last_column_id = std::max(metadata.last_column_id, update.schema.HighestId());
  }
  void operator()(const SetCurrentSchema& update) const { metadata.current_schema_id = update.id; }
  void operator()(const AddSpec& update) const {
    metadata.specs.push_back(update.spec);
    for (const PartitionField& field : update.spec.fields) {
      metadata.last_partition_id =
          std::max(metadata.last_partition_id, static_cast<int32_t>(field.id));
    }
  }
  void operator()(const SetDefaultSpec& update) const { metadata.default_spec_id = update.id; }
  void operator()(const UpgradeFormatVersion& update) const {
    metadata.format_version = update.version;
  }
  void operator()(const SetUnsorted& /*update*/) const { MakeUnsorted(metadata); }
  void operator()(const AddSnapshot& update) const {
    const Snapshot& snapshot = update.snapshot;
    if (metadata.FindSnapshot(snapshot.id) != nullptr) {
      throw Error(Code::kInvalid, "it has a snapshot {} already",
                  static_cast<int64_t>(snapshot.id));
    }
    metadata.snapshots.push_back(std::make_shared<Snapshot>(snapshot));
    metadata.last_sequence_number = snapshot.sequence_number;
    metadata.last_updated_ms = std::max(metadata.last_updated_ms, snapshot.timestamp_ms);
    added.push_back(snapshot.id);
  }
  void operator()(const SetSnapshotRef& update) const {
    const SnapshotId id = update.ref.snapshot_id;
    const Snapshot* snapshot = metadata.FindSnapshot(id);
    if (snapshot == nullptr) {
      throw Error(Code::kInvalid, "it has no snapshot {}", static_cast<int64_t>(id));
    }
    if (update.name == kMainBranch && metadata.current_snapshot_id() != id) {
      // So that time travel to a snapshot's own time finds that snapshot.
      int64_t time_ms =
          std::ranges::count(added, id) > 0 ? snapshot->timestamp_ms : metadata.last_updated_ms;
      if (!metadata.snapshot_log.empty()) {
        time_ms = std::max(time_ms, metadata.snapshot_log.back().timestamp_ms);
      }
      metadata.snapshot_log.push_back({.timestamp_ms = time_ms, .snapshot_id = id});
    }
    metadata.refs[update.name] = update.ref;
  }
  void operator()(const SetProperties& update) const {
    for (const auto& [key, value] : update.values) metadata.properties[key] = value;
  }
  void operator()(const RemoveProperties& update) const {
    for (const std::string& key : update.keys) metadata.properties.erase(key);
  }
};

Metadata EmptyTable() {
  Metadata metadata;
  MakeUnsorted(metadata);
  return metadata;
}

void LogPreviousVersion(Metadata& next, const Metadata& base) {
  std::vector<MetadataLogEntry>& log = next.metadata_log;
  log.push_back({.timestamp_ms = base.last_updated_ms, .file = base.file});
  const int64_t kept = std::max<int64_t>(
      next.IntProperty("write.metadata.previous-versions-max", kDefaultPreviousVersions), 1);
  if (std::ssize(log) > kept) log.erase(log.begin(), log.end() - kept);
}

void CheckResult(const Metadata& next, const Metadata* base) {
  if (next.uuid.empty() || next.location.empty() || !HasId(next.schemas, next.current_schema_id) ||
      !HasId(next.specs, next.default_spec_id)) {
    throw Error(Code::kInvalid, "it needs a UUID, a location, a schema and a partition spec");
  }
  if (base == nullptr || base->current_schema_id != next.current_schema_id ||
      base->default_spec_id != next.default_spec_id) {
    CheckSpec(next.spec(), next.schema());
  }
}

}  // namespace

std::string ToString(const TableName& table) { return table.space + "." + table.name; }

bool CanApply(const TableCommit& commit, const Metadata* base) {
  if (base == nullptr) {
    return std::ranges::any_of(commit.requirements, [](const Requirement& requirement) {
      return std::holds_alternative<AssertCreate>(requirement);
    });
  }
  const auto passes = [base](const auto& item) { return std::visit(Checker{*base}, item); };
  return std::ranges::all_of(commit.requirements, passes) &&
         std::ranges::all_of(commit.updates, passes);
}

Metadata Apply(const TableCommit& commit, const Metadata* base, int64_t now_ms) {
  if (base != nullptr && base->format_version != kFormatVersion) {
    throw Error(Code::kUnsupported,
                "table {} has Iceberg format v{}, which Tarn only reads; upgrade it to v{}",
                ToString(commit.table), base->format_version, kFormatVersion);
  }
  Metadata next = base != nullptr ? *base : EmptyTable();
  next.file.clear();
  next.last_updated_ms = std::max(next.last_updated_ms, now_ms);
  try {
    std::vector<SnapshotId> added;
    for (const Update& update : commit.updates) std::visit(Updater{next, added}, update);
    CheckResult(next, base);
  } catch (const Error& error) {
    throw Error(error.code(), "cannot change table {}: {}", ToString(commit.table), error.what());
  }
  if (base != nullptr) LogPreviousVersion(next, *base);
  return next;
}

int64_t NowMs(Clock& clock) {
  return std::chrono::floor<std::chrono::milliseconds>(clock.Now().time_since_epoch()).count();
}

}  // namespace tarn::iceberg
