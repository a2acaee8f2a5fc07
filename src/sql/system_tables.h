#pragma once

#include <vector>

#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::sql {

// `system.mirrors`, `system.mirror_tables` and `system.mirror_events`. `lake` must outlive them.
std::vector<engine::SystemTable> SystemTables(const catalog::Lake& lake);

}  // namespace tarn::sql
