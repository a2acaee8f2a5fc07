#pragma once

#include "catalog/lake.h"
#include "engine/engine.h"

namespace tarn::sql {

engine::SystemTable Agents(const catalog::Lake& lake);
engine::SystemTable AgentSources(const catalog::Lake& lake);

}  // namespace tarn::sql
