#pragma once

#include <string>

#include "engine/plan.h"

namespace duckdb {
class ClientContext;
}

namespace tarn::engine {

Plan ReadPlan(duckdb::ClientContext& context, const std::string& query);

}  // namespace tarn::engine
