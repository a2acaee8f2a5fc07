#include "mirror/throttle.h"

#include <algorithm>

#include "base/error.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSlack = 250ms;  // Time spent reading counts, up to this.
constexpr Duration kBurst = 15min;  // Of the budget's worth.

}  // namespace

int64_t Throttle::BatchBytes(int64_t wanted) const {
  return rate_ == 0 ? wanted : std::clamp<int64_t>(rate_ / 8, 1, wanted);
}

void Throttle::Take(int64_t bytes, const std::stop_token& stop) {
  if (rate_ == 0) return;
  const Duration now = clock_.Monotonic();
  std::unique_lock lock(mutex_);
  const Duration until = paid_until_ =
      std::max(paid_until_, now - kSlack) + (Duration(1s) * bytes / rate_);
  lock.unlock();
  if (until > now) clock_.Sleep(until - now, stop);
  if (stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
}

CommitBudget::CommitBudget(int64_t per_day) : cost_((24h + kBurst) / per_day) {}

Duration CommitBudget::Spend(int64_t tables, Duration now) {
  paid_until_ = std::max(paid_until_, now) + (cost_ * tables);
  return std::max(paid_until_ - now - kBurst, Duration::zero());
}

}  // namespace tarn::mirror
