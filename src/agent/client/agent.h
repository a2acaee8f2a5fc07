#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "agent/client/remote_lake.h"
#include "catalog/lake.h"

namespace tarn::agent {

struct Options {
  Address server;
  std::filesystem::path sources;
  Storage storage = Storage::kVended;
  std::string version;  // Of this program.
};

// Runs the mirrors that the server assigns, until `machine.stop`. It works in a folder below that
// of `machine`, opens no port, and waits for a server that is away. It calls `tick` a few times a
// second. The memory and threads of `machine` must be set. Code::kDenied once the server refuses
// its token.
void RunAgent(const catalog::LakeOptions& machine, const Options& options,
              const std::function<void()>& tick);

}  // namespace tarn::agent
