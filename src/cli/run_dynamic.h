#pragma once

#include <stop_token>
#include <thread>

#include "catalog/lake.h"
#include "cli/lazy_engine.h"
#include "maintenance/autopilot.h"

namespace tarn::cli {

// Refreshes a lake's dynamic tables. Destroying it stops that.
class DynamicTables {
 public:
  DynamicTables(const catalog::Lake& lake, LazyEngine& engine, maintenance::Autopilot& autopilot,
                std::stop_token stop);

  void StartIfAny();  // In the background, unless it has started.
  bool started() const { return thread_.joinable(); }
  bool RunOnce();  // False if one failed.

 private:
  const catalog::Lake& lake_;
  LazyEngine& engine_;
  maintenance::Autopilot& autopilot_;
  std::stop_token stop_;
  std::jthread thread_;
};

}  // namespace tarn::cli
