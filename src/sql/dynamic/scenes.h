#pragma once

#include <memory>
#include <stop_token>

#include "dynamic/refresher.h"
#include "engine/tables.h"

namespace tarn::sql {

// One whose queries see the lake as any statement would. `counts`, unless null, gets their scans.
dynamic::Refresher MakeRefresher(const catalog::Lake& lake, engine::Engine& engine,
                                 const std::stop_token& stop,
                                 std::shared_ptr<engine::ScanCounts> counts = nullptr);

}  // namespace tarn::sql
