#pragma once

#include <vector>

#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::sql {

// `system.mirrors` and the others that docs/sql.md lists. `lake` must outlive them.
std::vector<engine::SystemTable> SystemTables(const catalog::Lake& lake);

}  // namespace tarn::sql
