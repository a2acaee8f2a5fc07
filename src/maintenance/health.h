#pragma once

#include <cstdint>
#include <string>

#include "catalog/lake.h"
#include "iceberg/metadata.h"

namespace tarn::maintenance {

// Of the current snapshot, unless noted.
struct Health {
  int64_t data_files = 0;
  int64_t small_files = 0;
  int64_t delete_files = 0;
  double delete_ratio = 0;  // Of the stored rows, those that position deletes remove.
  int64_t snapshots = 0;    // Of the table.
  int64_t manifests = 0;
  int64_t live_bytes = 0;  // Data and delete files.
  // About what maintenance would free, once retention and the delete delay have passed.
  int64_t reclaimable_bytes = 0;
  std::string advice;  // What is wrong, in sentences. Empty if nothing is due.
};

// Reads the current snapshot's manifests and shared delete files. `automatic` says whether the
// autopilot is to maintain the table.
Health Examine(const catalog::Lake& lake, const iceberg::MetadataPtr& table, bool automatic);

// Of all that is in the table's folders. It lists them.
int64_t CountStoredBytes(const catalog::Lake& lake, const iceberg::Metadata& table);

}  // namespace tarn::maintenance
