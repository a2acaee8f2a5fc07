#include "rest/http/channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/error.h"

namespace tarn::rest {
namespace {

constexpr size_t kBufferBytes = 16 << 10;
constexpr Duration kLingerTime = std::chrono::seconds(2);

Duration Now() { return SystemClock().Monotonic(); }

}  // namespace

Channel::Channel(int socket, std::string peer, const Tls& tls)
    : socket_(socket), peer_(std::move(peer)), started_(Now()) {
  if (!tls) return;
  ssl_ = SSL_new(tls.get());
  if (ssl_ == nullptr || SSL_set_fd(ssl_, socket) != 1) {
    Cut();
    return;
  }
  SSL_set_accept_state(ssl_);  // The first read shakes hands.
}

Channel::~Channel() {
  SSL_free(ssl_);
  close(socket_);
}

void Channel::Allow(Duration time) {
  started_ = Now();
  deadline_ = started_.load() + time;
  timed_out_ = false;
}

bool Channel::AwaitBytes() {
  if (deaf_) return false;
  if (used_ < buffer_.size()) return true;
  buffer_.resize(kBufferBytes);
  buffer_.resize(Transfer(buffer_.data(), nullptr, buffer_.size()));
  used_ = 0;
  return !buffer_.empty();
}

size_t Channel::Read(std::span<char> into) {
  if (!AwaitBytes()) return 0;
  const size_t count = buffer_.copy(into.data(), into.size(), used_);
  used_ += count;
  return count;
}

bool Channel::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = Transfer(nullptr, bytes.data(), bytes.size());
    if (count == 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

void Channel::Finish() {
  if (ssl_ != nullptr && SSL_is_init_finished(ssl_) != 0) SSL_shutdown(ssl_);
  shutdown(socket_, SHUT_WR);
  Allow(kLingerTime);
  buffer_.resize(kBufferBytes);
  while (!deaf_ && Wait(POLLIN) && recv(socket_, buffer_.data(), buffer_.size(), 0) > 0) {
  }
}

std::optional<Duration> Channel::waiting_since() const {
  return waiting_ ? std::optional(started_.load()) : std::nullopt;
}

void Channel::StopReading() {
  deaf_ = true;
  shutdown(socket_, SHUT_RD);
}

void Channel::Cut() {
  cut_ = true;
  deaf_ = true;
  shutdown(socket_, SHUT_RDWR);
}

bool Channel::Wait(short event) {
  pollfd wanted{.fd = socket_, .events = event};
  int ready = 0;
  waiting_ = true;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Now()).count();
    ready = left > 0 ? poll(&wanted, 1, static_cast<int>(left)) : 0;
  } while (ready < 0 && errno == EINTR);
  waiting_ = false;
  timed_out_ = ready == 0;
  return ready > 0;
}

size_t Channel::Transfer(char* into, const char* from, size_t size) {
  const bool reads = into != nullptr;
  waiting_ = false;
  timed_out_ = Now() >= deadline_;
  while (!cut_ && !timed_out_) {
    short event = reads ? POLLIN : POLLOUT;
    if (ssl_ == nullptr) {
      const ssize_t count =
          reads ? recv(socket_, into, size, 0) : send(socket_, from, size, MSG_NOSIGNAL);
      if (count >= 0) return static_cast<size_t>(count);
      if (errno != EAGAIN && errno != EINTR) break;
    } else {
      size_t count = 0;
      ERR_clear_error();
      const int result =
          reads ? SSL_read_ex(ssl_, into, size, &count) : SSL_write_ex(ssl_, from, size, &count);
      if (result == 1) return count;
      const int cause = SSL_get_error(ssl_, result);
      if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) break;
      event = cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    }
    if (!Wait(event)) break;
  }
  return 0;
}

}  // namespace tarn::rest
