#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "auth/logins.h"
#include "catalog/lake.h"
#include "engine/engine.h"
#include "rest/server.h"

namespace tarn::console {

struct Options {
  bool tls = false;
  int niceness = 0;      // Of the threads that run statements.
  std::stop_token stop;  // It cancels them.
};

// The web console: its page at /, and that page's calls below /api. Destroying it rolls back the
// worksheets' transactions. Safe from any thread.
class Console {
 public:
  Console(const catalog::Lake& lake, engine::Engine& engine, auth::Logins& logins,
          const Options& options);
  ~Console();

  rest::Mount mount();  // For a server that this outlives.

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// The URL at which a browser on this machine finds a server that listens on `host`.
std::string Address(const std::string& host, int port, bool tls);

}  // namespace tarn::console
