#pragma once

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>

#include "source/mysql/connection.h"

namespace tarn::source::mysql {

// Holds a mirror's lock on the server. The server frees it within a minute of losing touch.
class Presence {
 public:
  // Throws Code::kUnavailable if another runner holds it.
  Presence(const Address& address, const std::string& name, const std::stop_token& stop);

  void Check() const;  // Throws Code::kUnavailable once it is lost.

 private:
  Connection connection_;
  std::atomic<bool> lost_ = false;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace tarn::source::mysql
