#pragma once

#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"
#include "storage/env.h"

namespace tarn::maintenance {

// For a table that has been dropped: deletes every file that `metadata` reaches and the table's
// older metadata files, and no other. Returns the URLs of those that could not be read or deleted.
std::vector<std::string> Purge(const storage::Env& env, const iceberg::Metadata& metadata);

// Code::kDenied if the table sets `gc.enabled` to false. Call it before dropping.
void CheckMayPurge(const iceberg::Metadata& metadata, const iceberg::TableName& table);

}  // namespace tarn::maintenance
