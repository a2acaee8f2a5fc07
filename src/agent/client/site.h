#pragma once

#include <atomic>
#include <filesystem>
#include <set>
#include <string>

#include "agent/client/link.h"
#include "agent/client/remote_lake.h"
#include "agent/client/sources.h"
#include "base/file.h"
#include "base/memory.h"

namespace tarn::agent {

// The server's time of day, so that lags and snapshots agree with its own.
class ServerClock final : public Clock {
 public:
  Instant Now() override { return SystemClock().Now() + offset_.load(); }
  Duration Monotonic() override { return SystemClock().Monotonic(); }
  void Sleep(Duration duration, const std::stop_token& stop) override {
    SystemClock().Sleep(duration, stop);
  }

  // The server gave `time` in a call that has just taken `round_trip`.
  void Adjust(Instant time, Duration round_trip);

 private:
  std::atomic<Duration> offset_{};
};

// The agent's folder, which has its spool and caches. One process has it at a time.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& path);  // Code::kConflict if another does.

  const std::filesystem::path& path() const { return path_; }
  const std::string& instance() const { return instance_; }  // Names it to the server.
  std::filesystem::path scratch() const { return path_ / "scratch"; }

  void DropSpool(const std::string& log_name) const;
  void KeepOnly(const std::set<std::string>& log_names) const;

 private:
  std::filesystem::path path_;
  File lock_;
  std::string instance_;
};

// What the mirrors and errands of an agent share. Safe from any thread.
struct Site {
  Address server;
  Storage storage;
  size_t threads;
  SourcesFile sources;
  Folder folder;
  MemoryBudget memory;
  ServerClock clock;
  Random random;
};

}  // namespace tarn::agent
