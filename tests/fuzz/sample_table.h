#pragma once

#include <cstdint>

#include "iceberg/metadata.h"
#include "storage/object_store.h"

namespace tarn::fuzz {

// A partitioned table with nested columns, defaults, statistics, deletes and two snapshots.
iceberg::MetadataPtr SampleTable(int32_t format_version, storage::ObjectStore& store);

}  // namespace tarn::fuzz
