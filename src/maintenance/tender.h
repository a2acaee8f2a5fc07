#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "maintenance/maintain.h"

namespace tarn::maintenance {

// Decides when one table is worth a look, and then does what is due. For one thread at a time.
class Tender {
 public:
  // Throws only Code::kCancelled: other faults are logged, and that step waits longer each time.
  // `at_once` looks whatever has happened since the last visit.
  void Visit(const Work& work, bool by_default, bool at_once);

  bool has_more() const { return more_; }  // The last visit left a rewrite that is due.

 private:
  struct Retry {
    Duration not_before{};
    int failures = 0;
  };

  static void Try(const Work& work, Retry& retry, const std::function<void()>& step);
  void Rewrite(const Work& work, const iceberg::Metadata& table, bool at_once);
  void Expire(const Work& work, bool at_once);

  std::string key_;  // Tells the table from another that has had its name.
  Retry load_retry_;
  Retry rewrite_retry_;
  Retry expiry_retry_;
  CensusTaker census_;
  // Of the last survey. Durations are on the monotonic clock.
  std::optional<iceberg::SnapshotId> surveyed_head_;
  int64_t surveyed_ms_ = 0;
  std::optional<Duration> surveyed_at_;
  Pace surveyed_pace_ = Pace::kBusy;
  bool more_ = false;
  std::optional<Duration> expiry_checked_at_;
  std::optional<Duration> expired_at_;
  std::string expired_file_;  // The metadata file that the last expiry left.
};

}  // namespace tarn::maintenance
