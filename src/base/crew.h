#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace tarn {

// Like std::async, but a thread that has finished takes later work, since starting one costs as
// much as a small request. No work waits for other work. Its destructor waits, and a future's does
// not.
class Crew {
 public:
  template <typename Work>
  std::future<std::invoke_result_t<Work>> Start(Work work) {
    auto task = std::make_shared<std::packaged_task<std::invoke_result_t<Work>()>>(std::move(work));
    auto result = task->get_future();
    Add([task] { (*task)(); });
    return result;
  }

 private:
  void Add(std::function<void()> work);
  void Serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<std::function<void()>> waiting_;
  size_t free_ = 0;  // Threads, less the work that waits for them.
  std::vector<std::jthread> threads_;
};

}  // namespace tarn
