#include "source/mysql/presence.h"

#include "base/clock.h"

namespace tarn::source::mysql {
namespace {

constexpr uint32_t kSilenceSeconds = 60;
constexpr Duration kPingInterval = std::chrono::seconds(10);

}  // namespace

Presence::Presence(const Address& address, const std::string& name, const std::stop_token& stop)
    : connection_(address, stop, kSilenceSeconds) {
  connection_.Query(Format("SET wait_timeout = {}", kSilenceSeconds));
  // A runner that was killed holds the lock until the server notices.
  if (connection_.Value(Format("SELECT GET_LOCK({}, 2)", QuoteText(name))) != "1") {
    throw Error(Code::kUnavailable,
                "another runner of this mirror is connected to {}, as connection {}; if it uses a "
                "copy of this lake's folder, stop one of the two",
                address.Display(),
                connection_.Value(Format("SELECT IS_USED_LOCK({})", QuoteText(name))));
  }
  thread_ = std::jthread([this](const std::stop_token& ended) {
    try {
      SystemClock().Sleep(kPingInterval, ended);
      for (; !ended.stop_requested(); SystemClock().Sleep(kPingInterval, ended)) {
        connection_.Query("DO 0");
      }
    } catch (const Error&) {
      lost_ = true;
    }
  });
}

void Presence::Check() const {
  if (lost_) throw Error(Code::kUnavailable, "the connection that holds the mirror's lock ended");
}

}  // namespace tarn::source::mysql
