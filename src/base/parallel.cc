#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace tarn {

void ParallelFor(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto drain = [&] {
    for (size_t item = next++; item < count && !failed; item = next++) {
      try {
        work(item);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    // Items that find their answer in a cache end sooner than a thread starts.
    for (size_t started = 1; started < std::min(count, threads) && next < count; ++started) {
      try {
        helpers.emplace_back(drain);
      } catch (const std::system_error&) {
        break;  // The threads that did start share the work.
      }
    }
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tarn
