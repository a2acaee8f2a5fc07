#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "storage/env.h"

namespace tarn::dml {

// What one piece of work writes with: a share of the memory budget, a place to spill, and charge of
// its new files. Safe from any thread. Destroying it deletes the files that were not released.
class Workspace {
 public:
  Workspace(const storage::Env& env, int64_t memory_bytes, std::filesystem::path spill_folder,
            std::stop_token stop);
  ~Workspace();

  const storage::Env& env() const { return env_; }
  int64_t memory_bytes() const { return reservation_.bytes(); }
  const std::filesystem::path& spill_folder() const { return spill_folder_; }
  const std::stop_token& stop() const { return stop_; }
  void ThrowIfStopped() const;

  void AddFile(std::string url);  // It need not exist yet.
  std::vector<std::string> ReleaseFiles();

 private:
  storage::Env env_;
  MemoryBudget::Reservation reservation_;
  std::filesystem::path spill_folder_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::vector<std::string> files_;
};

}  // namespace tarn::dml
