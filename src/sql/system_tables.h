#pragma once

#include <vector>

#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::sql {

// `system.mirrors` and the others that docs/sql.md lists. `lake` must outlive them.
// Without `ask_sources`, a stopped mirror shows the retained log that it last saw.
std::vector<engine::SystemTable> SystemTables(const catalog::Lake& lake, bool ask_sources = true);

}  // namespace tarn::sql
