#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "maintenance/inventory.h"
#include "scan/position_deletes.h"

namespace tarn::maintenance {

// What a rewrite does to an inventory's data files.
struct Replacement {
  std::set<const table::ScanTask*> removed;
  std::optional<int64_t> added_at;  // The sequence number of the new files, if it is an old one.
};

// The delete files that no data file needs after `replacement`: those that a scan would attach to
// none, and those that prove to name none. To find the latter it reads the files that applied to a
// removed one or, if `thorough`, all.
std::vector<table::DataFile> FindDangling(const Inventory& inventory,
                                          const Replacement& replacement,
                                          scan::PositionDeletes& deletes, bool thorough);

}  // namespace tarn::maintenance
