#pragma once

#include <string>
#include <vector>

#include "base/stop_switch.h"
#include "catalog/lake.h"

namespace tarn::cli {

struct Advice {
  std::string table;
  std::string job;  // That writes it, or empty.
  std::string text;
};

// For each of the lake's tables that has some. After a few seconds it uses `stop`, the lake's, and
// says that the rest were not examined: a status must come even if the store is down.
std::vector<Advice> GatherAdvice(const catalog::Lake& lake, const StopSwitch& stop);

}  // namespace tarn::cli
