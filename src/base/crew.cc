#include "base/crew.h"

namespace tarn {

void Crew::Add(std::function<void()> work) {
  {
    const std::scoped_lock lock(mutex_);
    if (free_ == 0) {
      threads_.emplace_back([this](const std::stop_token& stop) { Serve(stop); });
      ++free_;
    }
    waiting_.push_back(std::move(work));
    --free_;
  }
  added_.notify_one();
}

void Crew::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
    std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
    ++free_;
  }
}

}  // namespace tarn
