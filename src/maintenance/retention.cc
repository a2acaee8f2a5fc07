#include "maintenance/retention.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "iceberg/property_rules.h"
#include "maintenance/files.h"
#include "state/upkeep.h"

namespace tarn::maintenance {
namespace {

using namespace std::chrono_literals;
using iceberg::Metadata;
using iceberg::Snapshot;
using iceberg::SnapshotId;
using std::chrono::milliseconds;

constexpr const char* kMaxAgeProperty = "history.expire.max-snapshot-age-ms";
constexpr milliseconds kDefaultMaxAge = std::chrono::days(5);
constexpr milliseconds kJobMaxAge = 15min;
constexpr int64_t kJobMaxSnapshots = 500;
constexpr Duration kDefaultDeleteDelay = 1h;

int64_t Millis(Instant time) {
  return std::chrono::floor<milliseconds>(time).time_since_epoch().count();
}

class Policy {
 public:
  Policy(const Metadata& table, const ExpiryOptions& options, Instant now)
      : now_ms_(Millis(now)),
        cutoff_ms_(options.older_than
                       ? Millis(*options.older_than)
                       : Ago(table.IntProperty(kMaxAgeProperty, kDefaultMaxAge.count()))),
        at_least_(options.retain_last.value_or(
            table.IntProperty("history.expire.min-snapshots-to-keep", 1))),
        at_most_(options.at_most.value_or(INT64_MAX)),
        max_ref_age_ms_(table.IntProperty("history.expire.max-ref-age-ms", INT64_MAX)) {}

  bool KeepsRef(const iceberg::Ref& ref, const Snapshot* head) const {
    return head != nullptr &&
           head->timestamp_ms >= Ago(ref.max_ref_age_ms.value_or(max_ref_age_ms_));
  }

  // `depth` is 0 for the branch's head.
  bool KeepsOnBranch(const iceberg::Ref& branch, const Snapshot& snapshot, int64_t depth) const {
    const auto& age_ms = branch.max_snapshot_age_ms;
    const auto& count = branch.min_snapshots_to_keep;
    return depth < (count ? *count : at_least_) ||
           (depth < at_most_ && snapshot.timestamp_ms >= (age_ms ? Ago(*age_ms) : cutoff_ms_));
  }

  bool KeepsLoose(const Snapshot& snapshot) const { return snapshot.timestamp_ms >= cutoff_ms_; }

 private:
  int64_t Ago(int64_t age_ms) const { return now_ms_ - std::max<int64_t>(age_ms, 0); }

  int64_t now_ms_;
  int64_t cutoff_ms_;
  int64_t at_least_;
  int64_t at_most_;
  int64_t max_ref_age_ms_;
};

void AddFieldIds(const std::vector<table::Field>& fields, std::set<table::FieldId>& ids) {
  for (const table::Field& field : fields) {
    ids.insert(field.id);
    AddFieldIds(field.type.children, ids);
  }
}

// Manifests and equality deletes cannot be read without the types of their columns, dropped or not.
std::set<table::FieldId> FieldsInUse(const Metadata& table, const Expired& expired,
                                     const std::vector<const Snapshot*>& kept) {
  std::set<table::FieldId> ids;
  for (const iceberg::PartitionSpec& spec : table.specs) {
    if (expired.specs.contains(spec.id)) continue;
    for (const iceberg::PartitionField& field : spec.fields) ids.insert(field.source_id);
  }
  const auto may_delete_by_value = [&](const Snapshot* snapshot) {
    return table.format_version > 1 &&
           iceberg::FindInteger(snapshot->summary, "total-equality-deletes") != 0;
  };
  if (std::ranges::any_of(kept, may_delete_by_value)) {
    for (const auto& version : table.schemas) AddFieldIds(version.schema.fields, ids);
  }
  return ids;
}

}  // namespace

bool IsPinned(const std::set<int64_t>& pins, SnapshotId id) {
  return pins.contains(static_cast<int64_t>(id)) || pins.contains(state::kEverySnapshot);
}

Expired ChooseHistory(const Metadata& table, const ExpiryOptions& options,
                      const std::set<int64_t>& pins, Instant now) {
  if (options.retain_last.value_or(1) < 1) {
    throw Error(Code::kInvalid,
                "retain_last must be at least 1: the current snapshot always stays");
  }
  const Policy policy(table, options, now);
  const std::set<SnapshotId> named(options.snapshot_ids.begin(), options.snapshot_ids.end());
  Expired expired;
  std::set<SnapshotId> kept;
  std::set<SnapshotId> on_a_branch;
  for (const auto& [name, ref] : table.refs) {
    const Snapshot* head = table.FindSnapshot(ref.snapshot_id);
    if (name != iceberg::kMainBranch && !policy.KeepsRef(ref, head)) {
      expired.refs.push_back(name);
      continue;
    }
    if (named.contains(ref.snapshot_id)) {
      throw Error(Code::kInvalid,
                  "cannot expire snapshot {}: the {} {} is at it; move or drop that",
                  static_cast<int64_t>(ref.snapshot_id), ref.tag ? "tag" : "branch", name);
    }
    kept.insert(ref.snapshot_id);
    if (ref.tag) continue;
    bool keeping = true;
    for (int64_t depth = 0; const Snapshot* snapshot : table.Ancestors(head)) {
      keeping = keeping && policy.KeepsOnBranch(ref, *snapshot, depth++);
      if (keeping) kept.insert(snapshot->id);
      on_a_branch.insert(snapshot->id);
    }
  }
  for (const auto& snapshot : table.snapshots) {
    const SnapshotId id = snapshot->id;
    const bool stays =
        kept.contains(id) || (!on_a_branch.contains(id) && policy.KeepsLoose(*snapshot));
    if (stays && !named.contains(id)) continue;
    if (IsPinned(pins, id)) {
      ++expired.pinned;
    } else {
      expired.snapshots.insert(id);
    }
  }
  return expired;
}

void ChooseDefinitions(const iceberg::ManifestReader& reader, Expired& expired) {
  const Metadata& table = reader.metadata();
  std::vector<const Snapshot*> kept;
  for (const auto& snapshot : table.snapshots) {
    if (!expired.snapshots.contains(snapshot->id)) kept.push_back(snapshot.get());
  }
  for (const iceberg::PartitionSpec& spec : table.specs) expired.specs.insert(spec.id);
  expired.specs.erase(table.default_spec_id);
  std::mutex mutex;
  ParallelFor(expired.specs.empty() ? 0 : kept.size(), kIoThreads, [&](size_t i) {
    const std::vector<iceberg::ManifestFile> manifests = reader.AllManifests(kept[i]);
    const std::scoped_lock lock(mutex);
    for (const iceberg::ManifestFile& manifest : manifests) expired.specs.erase(manifest.spec_id);
  });

  std::set<int32_t> used = {table.current_schema_id};
  for (const Snapshot* snapshot : kept) {
    if (snapshot->schema_id) used.insert(*snapshot->schema_id);
  }
  for (const table::FieldId field : FieldsInUse(table, expired, kept)) {
    std::vector<int32_t> holders;
    for (const iceberg::SchemaVersion& version : table.schemas) {
      if (version.schema.Find(field) != nullptr) holders.push_back(version.id);
    }
    const auto is_used = [&](int32_t id) { return used.contains(id); };
    if (!holders.empty() && std::ranges::none_of(holders, is_used)) used.insert(holders.back());
  }
  for (const iceberg::SchemaVersion& version : table.schemas) {
    if (!used.contains(version.id)) expired.schemas.insert(version.id);
  }
}

std::vector<SnapshotId> ChooseExpired(const catalog::Lake& lake, const Metadata& metadata,
                                      const ExpiryOptions& options) {
  const Expired expired = ChooseHistory(
      metadata, options, lake.state.upkeep().ListPins(UpkeepKey(metadata)), lake.env.clock.Now());
  std::vector<SnapshotId> ids;
  for (const auto& snapshot : metadata.snapshots) {
    if (expired.snapshots.contains(snapshot->id)) ids.push_back(snapshot->id);
  }
  return ids;
}

// Another engine may have stored any text.
Duration DeleteDelay(const Metadata& metadata) {
  const std::optional<std::string> text = metadata.Property(iceberg::kDeleteDelayProperty);
  try {
    return text ? ParseDuration(*text) : kDefaultDeleteDelay;
  } catch (const Error&) {
    return kDefaultDeleteDelay;
  }
}

ExpiryOptions AutomaticExpiry(const Metadata& metadata, bool written_by_job, Instant now) {
  ExpiryOptions options{.delete_delay = DeleteDelay(metadata)};
  if (written_by_job) {
    const milliseconds age(metadata.IntProperty(kMaxAgeProperty, kJobMaxAge.count()));
    options.older_than = now - std::clamp(age, milliseconds(0), kJobMaxAge);
    options.at_most = kJobMaxSnapshots;
  }
  return options;
}

}  // namespace tarn::maintenance
