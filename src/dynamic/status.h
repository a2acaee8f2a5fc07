#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dynamic/registry.h"

namespace tarn::dynamic {

// Held by the process that refreshes a lake's dynamic tables.
inline constexpr const char* kRunnerLock = "dynamic tables";

struct Status {
  Entry entry;
  std::string state;  // running, stopped, suspended, waiting or failed.
  std::optional<Progress> progress;
  Record record;
  // The age of the oldest change that it lacks, through any dynamic tables between.
  std::optional<Duration> lag;
};

std::vector<Status> ReadStatuses(const catalog::Lake& lake);  // By name.

}  // namespace tarn::dynamic
