#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "maintenance/autopilot.h"
#include "rest/http/message.h"

namespace tarn::agent {

// Where agents call the server: the routes below /agent/. Safe from any thread.
class Hub {
 public:
  Hub(const catalog::Lake& lake, const std::string& vend_role);
  ~Hub();

  std::optional<rest::Response> Answer(const rest::Request& request);

  // Lets go of agents that are silent or revoked, and of mirrors that a statement needs. Call it
  // several times a second.
  void Tick();
  // The tables of the mirrors that agents now run through this server, which is to maintain them.
  std::map<std::string, std::vector<maintenance::JobTable>> Tables();
  void Close();  // Lets go of all agents, and takes no more.

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::agent
