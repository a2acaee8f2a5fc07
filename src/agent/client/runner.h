#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "agent/client/site.h"

namespace tarn::agent {

// Runs one mirror under one lease, on a thread of its own. Destroying it stops that, and waits.
class Runner {
 public:
  Runner(Site& site, std::string mirror, std::string log_name, int64_t memory_bytes);
  ~Runner();

  void Stop() const { stop_.Stop(); }
  void Break(const std::string& fault);  // The server has ended the lease.
  std::string run_id() const;            // Empty until it has the lease.
  int64_t memory_bytes() const { return memory_bytes_; }
  bool done() const { return done_; }
  bool worked() const { return worked_; }  // Well enough for earlier faults to be forgotten.
  // These two are for when it is done. It gives up on a fault that will not pass by itself.
  const std::string& fault() const { return fault_; }
  bool gave_up() const { return gave_up_; }

 private:
  void Work();
  void RunUnder(RunLink& link);

  Site& site_;
  const std::string mirror_;
  const std::string log_name_;
  const int64_t memory_bytes_;
  const StopSwitch stop_;
  mutable std::mutex mutex_;
  std::shared_ptr<RunLink> link_;
  std::string fault_;
  bool gave_up_ = false;
  std::atomic<bool> worked_ = false;
  std::atomic<bool> done_ = false;
  std::jthread thread_;
};

}  // namespace tarn::agent
