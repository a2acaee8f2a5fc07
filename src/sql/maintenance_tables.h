#pragma once

#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::sql {

// `lake` must outlive them.
engine::SystemTable TableHealth(const catalog::Lake& lake);
engine::SystemTable MaintenanceLog(const catalog::Lake& lake);

}  // namespace tarn::sql
