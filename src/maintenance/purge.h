#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"

namespace tarn::maintenance {

struct SomeFiles {
  int64_t count = 0;
  std::vector<std::string> first;  // The URLs of a few.
};

struct Remains {
  SomeFiles own;     // They could not be read or deleted, or the store still lists them.
  SomeFiles others;  // In the table's folder, but it never referred to them.
};

// For a table that has been dropped: deletes every file that `metadata` reaches, the table's older
// metadata files and its files on the durable list, and no other. Then it lists the table's folder.
Remains Purge(const catalog::Lake& lake, const iceberg::Metadata& metadata);

// Code::kDenied if the table sets `gc.enabled` to false. Call it before dropping.
void CheckMayPurge(const iceberg::Metadata& metadata, const iceberg::TableName& table);

}  // namespace tarn::maintenance
