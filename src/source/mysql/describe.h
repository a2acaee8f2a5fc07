#pragma once

#include <vector>

#include "source/mysql/cascades.h"
#include "source/mysql/connection.h"
#include "source/mysql/prerequisites.h"
#include "source/mysql/shape.h"
#include "source/patterns.h"

namespace tarn::source::mysql {

// The chosen tables that the user can see, by name, or why each cannot be mirrored. It takes no
// lock. `filter` may be null.
std::vector<TableInfoPtr> DescribeTables(Connection& connection, const Settings& settings,
                                         const Patterns& patterns, const TypeOptions& options,
                                         const Cascades& cascades, const LogFilter* filter);

}  // namespace tarn::source::mysql
