#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "maintenance/inventory.h"

namespace tarn::maintenance {

// How much of each file of an inventory is of no more use. A row that is deleted twice counts
// twice, up to the size of its file.
struct Census {
  std::vector<int64_t> deleted_rows;     // For each data file, by position.
  std::vector<int64_t> stale_positions;  // For each delete file: those that delete no row.
};

// The part of the file's size that `rows` of it take, about.
int64_t BytesOf(const table::DataFile& file, int64_t rows);

// Remembers what it has read of delete files that name several data files, so that a later count of
// the same table reads only the new ones. For one thread at a time.
class CensusTaker {
 public:
  Census Count(const Inventory& inventory);

 private:
  using Counts = std::map<std::string, int64_t>;  // By data file.

  std::map<std::string, Counts> shared_;
};

}  // namespace tarn::maintenance
