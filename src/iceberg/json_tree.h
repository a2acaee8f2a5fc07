#pragma once

#include <nlohmann/json_fwd.hpp>

#include "iceberg/metadata.h"

// JSON read as a tree. For this folder's parsers only.
namespace tarn::iceberg {

SchemaVersion ReadSchemaVersion(const nlohmann::json& json);
SchemaVersion MakeSchemaVersion(const table::Schema& schema, int32_t id);

PartitionSpec ReadSpec(int32_t id, nlohmann::json fields);
SortOrder ReadSortOrder(int32_t id, nlohmann::json fields);
// These take out the members that they know, and keep the rest as other fields.
Snapshot ReadSnapshot(nlohmann::json& json);
Ref ReadRef(nlohmann::json& json);

}  // namespace tarn::iceberg
