#pragma once

#include <future>
#include <map>
#include <stop_token>
#include <string>

#include "cli/job_host.h"

namespace tarn::cli {

// Keeps every mirror of a lake running but those of agents, whenever it was made. One that fails is
// started again after a pause, or as soon as it is altered. Together they take half of the memory
// budget at most. Destroying it stops them. For one thread.
class ServedMirrors {
 public:
  ServedMirrors(const catalog::Lake& lake, JobHost& host) : lake_(lake), host_(host) {}
  ~ServedMirrors();

  void Tick();

 private:
  struct Slot {
    std::stop_source stop;
    std::future<void> run;
    int64_t memory_bytes = 0;
    std::string tried;  // The job as it was when it last started.
    Duration retry_at{};
  };

  void Start(const std::string& name, Slot& slot);
  void Reap(const std::string& name, Slot& slot);

  const catalog::Lake& lake_;
  JobHost& host_;
  std::map<std::string, Slot> slots_;
};

}  // namespace tarn::cli
