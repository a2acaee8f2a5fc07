#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/lake.h"
#include "engine/engine.h"
#include "queue/plan.h"

namespace tarn::sql {

// Runs the materialized views of one queue. For one thread at a time.
class Feeder {
 public:
  Feeder(const catalog::Lake& lake, engine::Engine& engine, std::string queue_id,
         std::stop_token stop);
  ~Feeder();

  // Absent if the queue has been dropped. It must not outlive this.
  std::optional<queue::Plan> ReadPlan();

 private:
  struct Parts;
  class Attempt;

  std::unique_ptr<Parts> parts_;
};

}  // namespace tarn::sql
