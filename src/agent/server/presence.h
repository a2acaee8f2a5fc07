#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/server/run.h"

namespace tarn::agent {

// An agent that is connected to this server. It holds the lease of the agent's job, which shows
// every process that the agent is online. Safe from any thread.
class Presence {
 public:
  // Code::kConflict if the agent is connected to another server.
  Presence(const catalog::Lake& lake, mirror::agents::Identity agent, std::string instance);
  ~Presence();

  const mirror::agents::Identity& agent() const { return agent_; }
  const std::string& instance() const { return instance_; }
  bool IsSilent() const { return lake_.env.clock.Monotonic() - polled_.load() > kSilence; }

  // Takes the agent's report and answers, and gives it its mirrors and errands.
  Message Poll(const Message& request);

  // Ends the mirror's present run, if it has one, and starts another.
  std::shared_ptr<Run> Start(const std::string& mirror, rest::Vendor& vendor,
                             const std::stop_token& stop);
  std::shared_ptr<Run> FindRun(const std::string& id);
  std::vector<std::shared_ptr<Run>> runs();
  void End(Run& run);

 private:
  void Store(const Message& request, std::map<std::string, std::optional<std::string>>& entries);

  const catalog::Lake& lake_;
  const mirror::agents::Identity agent_;
  const std::string instance_;
  const std::unique_ptr<state::Lease> lease_;
  std::atomic<Duration> polled_;

  std::mutex poll_mutex_;  // For these three.
  std::string report_;
  Duration reported_{};
  std::map<std::string, Duration> answers_;  // Their keys, and when they were stored.

  std::mutex runs_mutex_;
  std::map<std::string, std::shared_ptr<Run>> runs_;  // By id.
};

}  // namespace tarn::agent
