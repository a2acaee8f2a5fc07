#pragma once

#include <map>
#include <string>

#include "base/stop_switch.h"
#include "catalog/lake.h"
#include "iceberg/table_commit.h"

namespace tarn::cli {

using Advice = std::map<iceberg::TableName, std::string>;

// For each of the lake's tables that has some. After a few seconds it uses `stop`, the lake's, and
// says that the rest were not examined: a status must come even if the store is down.
Advice GatherAdvice(const catalog::Lake& lake, const StopSwitch& stop);

}  // namespace tarn::cli
