#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/lake.h"
#include "queue/ledger.h"
#include "queue/plan.h"

// A queue goes by an id, which survives a rename.
namespace tarn::queue {

std::string Create(const catalog::Lake& lake);  // Returns its id.
void Drop(const catalog::Lake& lake, const std::string& id);
void RetryFailed(const catalog::Lake& lake, const std::string& id);  // Once a runner gets to it.

struct Status {
  bool running = false;
  Progress progress;
  int64_t failed_files = 0;
  int64_t pending_actions = 0;
};
Status ReadStatus(const catalog::Lake& lake, const std::string& id);
void CheckCursor(const Plan& plan, const Progress& progress);  // Throws if they do not fit.

struct RunOptions {
  std::string label;
  bool once = false;
  std::stop_token stop;
  // Called before each look for files. Absent once the queue is dropped.
  std::function<std::optional<Plan>()> read_plan;
};

// Waits until no other process runs the queue, and then runs it until it is stopped or dropped.
// What fails is logged, and tried again. With `once` it ends when no file waits, and is false if it
// could not get there, or gave a file up.
bool Run(const catalog::Lake& lake, const std::string& id, const RunOptions& options);

}  // namespace tarn::queue
