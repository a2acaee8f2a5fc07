#pragma once

#include <memory>

#include "storage/object_store.h"
#include "table/table.h"

namespace tarn::engine {

struct StoredTable {
  std::shared_ptr<const table::Table> table;
  std::shared_ptr<storage::ObjectStore> store;  // For its files. Null: the engine's own.
};

}  // namespace tarn::engine
