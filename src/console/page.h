#pragma once

#include <optional>

#include "rest/http/message.h"

namespace tarn::console {

// A file of the page, as built from web/. Absent if the path names none. It needs no login.
std::optional<rest::Response> ServePage(const rest::Request& request);

}  // namespace tarn::console
