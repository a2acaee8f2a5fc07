#pragma once

#include <cstdint>
#include <memory>

#include "iceberg/table.h"
#include "table/computed_table.h"

// The metadata tables, each with the columns that Spark gives it.
namespace tarn::iceberg::inspect {

using Source = std::shared_ptr<const Table>;
using Result = std::shared_ptr<const table::ComputedTable>;

enum class Span : uint8_t { kOneSnapshot, kAllSnapshots };
enum class Listing : uint8_t { kFiles, kDataFiles, kDeleteFiles, kEntries };

Result Snapshots(const Source& source);
Result History(const Source& source);
Result Refs(const Source& source);
Result MetadataLog(const Source& source);
Result Manifests(const Source& source, Span span);
Result Partitions(const Source& source);
Result Files(const Source& source, Listing listing, Span span);
Result PositionDeletes(const Source& source);

}  // namespace tarn::iceberg::inspect
