#pragma once

#include <memory>

#include "catalog/lake.h"
#include "engine/tables.h"

namespace tarn::sql {

// The lake's tables as they are now.
std::unique_ptr<engine::Tables> CurrentTables(const catalog::Lake& lake);

}  // namespace tarn::sql
