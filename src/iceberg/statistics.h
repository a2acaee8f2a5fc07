#pragma once

#include <cstddef>
#include <map>

#include "iceberg/manifest_reader.h"

namespace tarn::iceberg {

using TableStats = std::map<table::FieldId, table::ColumnStats>;

// The counts and bounds that hold for all data files together, in the types of `schema`, for its
// top-level columns. Empty if reading every manifest could cost a selective query much.
TableStats SumStatistics(const ManifestReader& reader, const Snapshot& snapshot,
                         const table::Schema& schema);

size_t SizeInMemory(const TableStats& stats);

}  // namespace tarn::iceberg
