#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "iceberg/table.h"
#include "table/computed_table.h"

namespace tarn::iceberg {

// In lower case: `snapshots`, `files` and so on.
std::span<const std::string_view> MetadataTableNames();

// One of those, with the columns that Spark gives it. Those of files show `table`'s snapshot.
std::shared_ptr<const table::ComputedTable> OpenMetadataTable(std::shared_ptr<const Table> table,
                                                              std::string_view name);

}  // namespace tarn::iceberg
