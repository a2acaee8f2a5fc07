#include "maintenance/expiry_change.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/rows_origin.h"
#include "maintenance/files.h"
#include "maintenance/turns.h"
#include "state/upkeep.h"

namespace tarn::maintenance {
namespace {

using iceberg::Metadata;
using iceberg::SnapshotId;

// The chain now ends at its first expired snapshot, which the property joins to the old end.
void KeepRowsOrigin(const Metadata& base, iceberg::TableCommit& commit) {
  const std::optional<SnapshotId> before = iceberg::RowsOrigin(base);
  const std::optional<SnapshotId> after = iceberg::RowsOrigin(iceberg::Apply(commit, &base, 0));
  if (!before || !after || before == after) return;
  iceberg::SetProperties link;
  link.values[iceberg::kSameRowsProperty] =
      Format("{} {}", static_cast<int64_t>(*after), static_cast<int64_t>(*before));
  commit.updates.emplace_back(std::move(link));
}

bool IsDone(const Expired& expired, const Metadata& table) {
  return std::ranges::none_of(expired.refs,
                              [&](const std::string& ref) { return table.refs.contains(ref); }) &&
         std::ranges::none_of(
             table.snapshots,
             [&](const auto& old) { return expired.snapshots.contains(old->id); }) &&
         std::ranges::none_of(table.schemas,
                              [&](const auto& old) { return expired.schemas.contains(old.id); }) &&
         std::ranges::none_of(table.specs,
                              [&](const auto& old) { return expired.specs.contains(old.id); });
}

}  // namespace

ExpiryChange::ExpiryChange(const catalog::Lake& lake, const iceberg::TableName& table,
                           const Metadata& first, const ExpiryOptions& options)
    : lake_(lake),
      table_(table),
      options_(options),
      key_(UpkeepKey(first)),
      now_(lake.env.clock.Now()) {}

void ExpiryChange::CheckConflicts(const storage::Env& /*env*/, const Metadata* latest) const {
  if (latest == nullptr || UpkeepKey(*latest) != key_) {
    throw Error(Code::kConflict, "table {} was dropped or renamed during its expiry",
                iceberg::ToString(table_));
  }
  CheckMayDeleteFiles(*latest, table_);
}

iceberg::TableCommit ExpiryChange::Prepare(const storage::Env& /*env*/, const Metadata* latest,
                                           std::vector<std::string>& /*written*/) const {
  expired_ = Choose(*latest);
  base_ = std::make_shared<Metadata>(*latest);
  iceberg::TableCommit commit{.table = table_};
  commit.requirements.emplace_back(iceberg::AssertTableUuid{latest->uuid});
  for (const auto& [name, ref] : latest->refs) {
    commit.requirements.emplace_back(iceberg::AssertRefSnapshotId{name, ref.snapshot_id});
  }
  for (const std::string& ref : expired_.refs) {
    commit.updates.emplace_back(iceberg::RemoveSnapshotRef{ref});
  }
  if (!expired_.snapshots.empty()) {
    commit.updates.emplace_back(iceberg::RemoveSnapshots{expired_.snapshots});
    if (options_.delete_delay || latest->Property(kMirrorProperty) ||
        latest->Property(kDynamicProperty))
      KeepRowsOrigin(*latest, commit);
  }
  if (!expired_.schemas.empty() || !expired_.specs.empty()) {
    commit.requirements.emplace_back(iceberg::AssertCurrentSchemaId{latest->current_schema_id});
    commit.requirements.emplace_back(iceberg::AssertDefaultSpecId{latest->default_spec_id});
    commit.updates.emplace_back(iceberg::RemovePartitionSpecs{expired_.specs});
    commit.updates.emplace_back(iceberg::RemoveSchemas{expired_.schemas});
  }
  return commit;
}

bool ExpiryChange::IsIn(const Metadata& latest) const {
  if (UpkeepKey(latest) != key_) return false;
  if (base_) return IsDone(expired_, latest);
  expired_ = Choose(latest);
  return expired_.empty();
}

bool ExpiryChange::TakesPinned() const {
  const std::set<int64_t> pins = lake_.state.upkeep().ListPins(key_);
  return std::ranges::any_of(expired_.snapshots, [&](SnapshotId id) { return IsPinned(pins, id); });
}

Expired ExpiryChange::Choose(const Metadata& latest) const {
  Expired expired = ChooseHistory(latest, options_, lake_.state.upkeep().ListPins(key_), now_);
  if (options_.clean_expired_metadata) {
    ChooseDefinitions(iceberg::ManifestReader(lake_.env.store, latest, std::nullopt, &lists_),
                      expired);
  }
  return expired;
}

}  // namespace tarn::maintenance
