#include "sql/job_guard.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/property_rules.h"
#include "maintenance/turns.h"
#include "mirror/owner.h"
#include "mirror/records.h"

namespace tarn::sql {

void CheckNotMirrored(const catalog::Lake& lake, const iceberg::TableName& table,
                      const iceberg::Metadata* metadata) {
  if (metadata != nullptr && !metadata->Property(mirror::kOwnerProperty)) return;
  for (const std::string& name : mirror::FindClaimants(lake, table)) {
    if (metadata != nullptr && metadata->Property(mirror::kOwnerProperty) != name) continue;
    throw Error(Code::kDenied,
                "cannot change {0}: the mirror {1} writes it; change the source, copy the table "
                "with CREATE TABLE … AS, or DROP MIRROR {1}",
                iceberg::ToString(table), name);
  }
}

void CheckNoJobWrites(const catalog::Lake& lake, const iceberg::TableName& table,
                      const iceberg::Metadata* metadata) {
  CheckNotMirrored(lake, table, metadata);
  if (metadata == nullptr || !maintenance::IsDynamic(lake, *metadata)) return;
  throw Error(
      Code::kDenied,
      "cannot change {}: it is a dynamic table; change its inputs, or use CREATE OR REPLACE "
      "DYNAMIC TABLE",
      iceberg::ToString(table));
}

bool JobTolerates(const iceberg::Alteration& alteration) {
  if (const auto* put = std::get_if<iceberg::PutRef>(&alteration)) return put->tag;
  if (std::holds_alternative<iceberg::DropRef>(alteration) ||
      std::holds_alternative<iceberg::SetOrder>(alteration)) {
    return true;
  }
  const auto* properties = std::get_if<iceberg::ChangeProperties>(&alteration);
  const auto reserved = [](const std::string& key) {
    if (key == iceberg::kMaintenanceProperty || key == iceberg::kDeleteDelayProperty) return false;
    return key.starts_with("tarn.") || key == "format-version";
  };
  return properties != nullptr && std::ranges::none_of(properties->remove, reserved) &&
         std::ranges::none_of(properties->set, reserved, &iceberg::Properties::value_type::first);
}

bool IsJobProperty(const std::string& key) {
  return key.starts_with(mirror::kOwnerProperty) || key.starts_with(maintenance::kDynamicProperty);
}

void CheckNoJobProperty(const iceberg::Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (!IsJobProperty(key)) continue;
    throw Error(Code::kDenied, "only a {} may set the property {}; remove it",
                key.starts_with(mirror::kOwnerProperty) ? "mirror" : "dynamic table", key);
  }
}

}  // namespace tarn::sql
