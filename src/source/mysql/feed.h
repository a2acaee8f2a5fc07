#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "base/clock.h"
#include "source/mysql/connection.h"
#include "source/mysql/place.h"

namespace tarn::source::mysql {

// Who asks for the log. The server ends an older stream of the same replica.
struct Replica {
  Address address;
  std::string name;  // Unique to the mirror.
};

// The time of one of the server's files, as FilePoint has it.
uint32_t FetchCreationTime(const Replica& replica, const std::string& file,
                           const std::stop_token& stop);

// Fetches the binary log on a thread of its own, and checks its checksums.
class Feed {
 public:
  Feed(Replica replica, Place from);

  // Events without their checksums, each after its 32-bit length. Empty if none came within `wait`.
  std::string Next(Duration wait);

 private:
  void Run(const Replica& replica, const Place& from, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string block_;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace tarn::source::mysql
