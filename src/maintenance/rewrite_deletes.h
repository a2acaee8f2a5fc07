#pragma once

#include <span>
#include <vector>

#include "maintenance/inventory.h"
#include "maintenance/rewrite_options.h"
#include "maintenance/work.h"
#include "table/predicate.h"

namespace tarn::maintenance {

// Position delete files of one partition.
using DeleteGroup = std::vector<const iceberg::ManifestEntry*>;

// In one commit, puts new delete files in the place of `groups` of `base`, without the positions
// that delete no row. Each has about `target_bytes`, or with `by_data_file` names one data file.
// From format v3 on they are deletion vectors.
Tally MergeDeletes(const Work& work, const Inventory& base, std::span<const DeleteGroup> groups,
                   int64_t target_bytes, bool by_data_file);

// The procedure rewrite_position_delete_files. `filter` chooses partitions.
Tally RewriteDeleteFiles(const Work& work, const RewriteOptions& options,
                         const table::Predicate& filter);

}  // namespace tarn::maintenance
