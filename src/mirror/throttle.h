#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>

#include "base/clock.h"

namespace tarn::mirror {

// Holds some readers of the source to a rate that they share. Safe from any thread.
class Throttle {
 public:
  // A rate of 0 is no limit.
  Throttle(Clock& clock, int64_t bytes_per_second) : clock_(clock), rate_(bytes_per_second) {}

  // At most `wanted`, and little enough for the load to be even.
  int64_t BatchBytes(int64_t wanted) const;
  // Waits until so many more bytes are paid for. Throws Code::kCancelled on `stop`.
  void Take(int64_t bytes, const std::stop_token& stop);

 private:
  Clock& clock_;
  const int64_t rate_;
  std::mutex mutex_;
  Duration paid_until_{};  // On the monotonic clock.
};

// Spaces commits out so that a day's table commits stay within a budget. Short bursts are free.
class CommitBudget {
 public:
  explicit CommitBudget(int64_t per_day);

  // How long to wait after a commit of `tables` at `now`, which is on the monotonic clock.
  Duration Spend(int64_t tables, Duration now);

 private:
  const Duration cost_;  // Of one table's commit.
  Duration paid_until_{};
};

}  // namespace tarn::mirror
