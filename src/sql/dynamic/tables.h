#pragma once

#include <optional>
#include <string>

#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::sql {

engine::SystemTable DynamicTables(const catalog::Lake& lake);

std::string LagText(std::optional<Duration> target_lag);  // "10 seconds", or "DOWNSTREAM".

}  // namespace tarn::sql
