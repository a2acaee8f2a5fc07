#include "agent/server/commit_review.h"

#include <algorithm>

#include "auth/urls.h"
#include "base/error.h"
#include "iceberg/confinement.h"
#include "iceberg/property_rules.h"
#include "iceberg/rest_parser.h"
#include "mirror/records.h"

namespace tarn::agent {
namespace {

using iceberg::Metadata;

template <typename... Kinds>
bool IsOneOf(const iceberg::Update& update) {
  return (std::holds_alternative<Kinds>(update) || ...);
}

[[noreturn]] void Refuse(const iceberg::TableCommit& commit, const std::string& what) {
  throw Error(Code::kDenied, "an agent cannot {} of {}", what, iceberg::ToString(commit.table));
}

void CheckProperties(const iceberg::TableCommit& commit, const Metadata& base,
                     const Metadata& next) {
  for (const Metadata* side : {&base, &next}) {
    for (const auto& [key, value] : side->properties) {
      if (base.Property(key) == next.Property(key) || key == mirror::kProgressProperty ||
          key == mirror::kOwnerProperty) {
        continue;
      }
      if (key.starts_with("tarn.") || auth::PlacesFiles(key))
        Refuse(commit, "change the property " + key);
      if (side == &next) iceberg::CheckProperty(key, value, next.schema());
    }
  }
}

// The server believes what a table names, and may read or delete it.
void CheckUpdates(const iceberg::TableCommit& commit, const Metadata& next) {
  const iceberg::Confinement confinement(next);
  for (const iceberg::Update& update : commit.updates) {
    if (IsOneOf<iceberg::RemoveSnapshots, iceberg::RemoveSnapshotRef, iceberg::RemoveSchemas,
                iceberg::RemovePartitionSpecs, iceberg::SetStatistics>(update)) {
      Refuse(commit, "change the history or statistics");
    }
    if (const auto* add = std::get_if<iceberg::AddSnapshot>(&update)) {
      confinement.Check(add->snapshot.manifest_list);
    }
  }
}

}  // namespace

iceberg::TableCommit Review(Estate& estate, const iceberg::TableCommit& asked, const Metadata* base,
                            const storage::Env& env) {
  estate.NeedChosen(asked.table);
  const bool creates = std::ranges::any_of(asked.requirements, [](const auto& requirement) {
    return std::holds_alternative<iceberg::AssertCreate>(requirement);
  });
  if (creates != (base == nullptr)) throw Error(Code::kConflict, "another writer came first");
  creates ? estate.NeedUsable(asked.table) : estate.NeedOwn(asked.table, base);
  iceberg::TableCommit commit = iceberg::Settle(asked, base);
  // Pins and deletions go by a table's UUID, so it must not be another's.
  for (iceberg::Update& update : commit.updates) {
    if (auto* assign = std::get_if<iceberg::AssignUuid>(&update)) assign->uuid = env.random.Uuid();
  }
  Metadata next = iceberg::Apply(commit, base, iceberg::NowMs(env.clock));
  if (!estate.Owns(next)) Refuse(commit, "change the owner");
  CheckProperties(commit, base != nullptr ? *base : Metadata(), next);
  if (base != nullptr) {
    if (next.location != base->location || !base->Property(iceberg::kConfinedProperty)) {
      Refuse(commit, "choose the location");
    }
    commit.requirements.emplace_back(iceberg::AssertTableUuid{base->uuid});
  } else {
    if (!estate.IsReserved(commit.table, next.location)) Refuse(commit, "choose the location");
    next.properties[iceberg::kConfinedProperty] = next.location;

    commit.updates.emplace_back(
        iceberg::SetProperties{{{iceberg::kConfinedProperty, next.location}}});
  }
  CheckUpdates(commit, next);
  return commit;
}

}  // namespace tarn::agent
