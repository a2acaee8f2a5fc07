#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "auth/server_tls.h"
#include "base/clock.h"

struct ssl_st;

namespace tarn::rest {

using Tls = auth::ServerTls;

// One client's connection, on which no wait outlasts a deadline. It owns the socket, which must not
// block. For one thread, except where it says otherwise.
class Channel {
 public:
  Channel(int socket, std::string peer, const Tls& tls);  // `tls` may be null.
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  const std::string& peer() const { return peer_; }

  void Allow(Duration time);  // Starts a step, which must end within that time.
  bool timed_out() const { return timed_out_; }

  // These are false, or 0, once the client has gone or the time is up.
  bool AwaitBytes();
  size_t Read(std::span<char> into);
  bool Write(std::string_view bytes);
  // Closing a socket with bytes unread resets it, and the client may lose the last reply.
  void Finish();

  // From any thread.
  std::optional<Duration> waiting_since() const;  // The step's start, if it waits for the client.
  void StopReading();
  void Cut();
  bool cut() const { return cut_; }

 private:
  bool Wait(short event);
  size_t Transfer(char* into, const char* from, size_t size);

  const int socket_;
  const std::string peer_;
  ssl_st* ssl_ = nullptr;
  std::string buffer_;
  size_t used_ = 0;  // Of the buffer.
  Duration deadline_{};
  bool timed_out_ = false;
  std::atomic<Duration> started_;
  std::atomic<bool> waiting_ = true;
  std::atomic<bool> deaf_ = false;
  std::atomic<bool> cut_ = false;
};

}  // namespace tarn::rest
