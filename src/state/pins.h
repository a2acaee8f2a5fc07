#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "state/upkeep.h"

namespace tarn::state {

// Pins as the kernel's shared locks on byte ranges of a folder. Nothing is written, so they work on
// a full or read-only disk, and end with their process. A pin may outlive this object.
class Pins {
 public:
  explicit Pins(const std::filesystem::path& folder);

  std::unique_ptr<Hold> Add(const std::string& table, int64_t snapshot_id);
  std::set<int64_t> List(const std::string& table) const;  // Of every process.

 private:
  struct Locks;
  class Pin;

  std::shared_ptr<Locks> locks_;
};

}  // namespace tarn::state
