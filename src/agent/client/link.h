#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "agent/wire.h"
#include "base/error.h"
#include "base/http.h"
#include "base/stop_switch.h"

namespace tarn::agent {

struct Address {
  std::string url;  // With no trailing slash.
  std::string token;
};

bool IsLoopback(std::string_view url);

// The server does not know the token.
class Rejected : public Error {
 public:
  explicit Rejected(const std::string& message) : Error(Code::kDenied, "{}", message) {}
};

// No answer came, so the call may have taken effect, or may yet.
class Unanswered : public Error {
 public:
  explicit Unanswered(const std::string& message) : Error(Code::kUnavailable, "{}", message) {}
};

// Calls to the server. Safe from any thread.
class Link {
 public:
  Link(Address address, StopSwitch stop);

  // Throws the server's error, or one of the two above.
  Message Call(std::string_view name, const Message& request);
  const std::string& url() const { return address_.url; }

 private:
  Address address_;
  http::Client client_;
};

// Calls under one lease on a mirror. After one goes unanswered, it could overtake any later one. So
// there is none: the run is over, and `stop` is thrown. Safe from any thread.
class RunLink {
 public:
  RunLink(const Address& address, const std::string& instance, const std::string& mirror,
          const StopSwitch& stop);
  ~RunLink();

  Message Call(std::string_view name, Message request = {});
  const std::string& url() const { return link_.url(); }
  const Message& terms() const { return terms_; }  // The reply that started it.
  std::string fault() const;                       // Why it is over. Empty until then.
  void Break(const std::string& fault);

 private:
  Link link_;
  StopSwitch stop_;
  const Message terms_;
  std::atomic<int64_t> calls_ = 0;
  mutable std::mutex mutex_;
  std::string fault_;
};

}  // namespace tarn::agent
