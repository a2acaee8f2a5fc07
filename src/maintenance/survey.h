#pragma once

#include <set>
#include <string>

#include "maintenance/inventory.h"
#include "maintenance/turns.h"
#include "maintenance/work.h"
#include "table/predicate.h"

namespace tarn::maintenance {

// A fresh inventory of the work's branch, whose snapshot is pinned.
class Survey {
  iceberg::MetadataPtr metadata_;
  Hold pin_;

 public:
  explicit Survey(const Work& work);

  const Inventory inventory;
};

// The recorded paths of the data files that may hold a row which matches `filter`.
std::set<std::string> MatchingFiles(const Inventory& inventory, const table::Predicate& filter);

}  // namespace tarn::maintenance
