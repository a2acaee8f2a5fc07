#pragma once

#include <memory>

#include "sql/connection.h"

namespace tarn::cli {

// The engine that a process's jobs share. One that only mirrors never pays for it.
class LazyEngine {
 public:
  explicit LazyEngine(const catalog::Lake& lake) : lake_(lake) {}

  engine::Engine& Get() {  // From one thread.
    if (!engine_) engine_ = std::make_unique<engine::Engine>(sql::EngineOptionsFor(lake_));
    return *engine_;
  }

 private:
  const catalog::Lake& lake_;
  std::unique_ptr<engine::Engine> engine_;
};

}  // namespace tarn::cli
