#pragma once

#include <string_view>

#include "agent/server/run.h"

// What an agent may ask within a run. Each checks its right first, and after an exception has
// changed no table.
namespace tarn::agent {

using Call = Message (*)(Run& run, const Message& request);

// Each is null for a name that is not one of its own.
Call FindStateCall(std::string_view name);
Call FindTableCall(std::string_view name);
Call FindFileCall(std::string_view name);

}  // namespace tarn::agent
