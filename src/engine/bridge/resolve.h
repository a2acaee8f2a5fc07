#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace duckdb {
class ClientContext;
}

// What Session::Resolve() and ResolveNamespace() do. Each needs a Statement and a transaction.
namespace tarn::engine {

std::optional<Session::Name> ResolveTable(duckdb::ClientContext& context,
                                          const std::vector<std::string>& parts, bool for_new);
std::optional<std::string> ResolveSpace(duckdb::ClientContext& context,
                                        const std::vector<std::string>& parts);

}  // namespace tarn::engine
