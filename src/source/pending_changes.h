#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "source/changes.h"

namespace tarn::source {

// What a stream holds across its tables' buffers, and the order in which it is handed over.
class PendingChanges {
 public:
  int64_t bytes() const { return bytes_; }
  std::optional<Instant> oldest() const { return oldest_; }

  void Count(size_t bytes, Instant commit_time) {
    bytes_ += static_cast<int64_t>(bytes);
    if (!oldest_) oldest_ = commit_time;
  }
  // For a change of shape, and the changes up to it: they come before all that is still buffered.
  void SetAside(std::optional<TableChanges> changes) {
    if (changes) ready_.push_back(std::move(*changes));
  }

  // `tables` maps names to pointers to buffers, which this empties.
  std::vector<TableChanges> Take(const auto& tables) {
    for (const auto& [name, table] : tables) SetAside(table->Take());
    bytes_ = 0;
    oldest_.reset();
    return std::exchange(ready_, {});
  }

 private:
  std::vector<TableChanges> ready_;
  int64_t bytes_ = 0;
  std::optional<Instant> oldest_;
};

}  // namespace tarn::source
