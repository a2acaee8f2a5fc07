#pragma once

#include <string>

#include "catalog/lake.h"

namespace tarn::cli {

struct AgentOptions {
  std::string server;
  std::string sources;
  std::string token_file;          // If empty, $TARN_AGENT_TOKEN has the token.
  std::string storage = "vended";  // Or own, or server.
  std::string version;
};

// `tarn agent`. Returns the exit status.
int RunAgent(catalog::LakeOptions machine, const AgentOptions& options);

}  // namespace tarn::cli
