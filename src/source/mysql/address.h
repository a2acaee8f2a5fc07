#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tarn::source::mysql {

enum class TlsMode : uint8_t { kDisabled, kPreferred, kRequired, kVerified };

// A parsed `mysql://` URL, with what the usual variables add.
struct Address {
  // Throws Code::kInvalid, with a message that repeats nothing of `url`.
  static Address Parse(const std::string& url);

  std::string Display() const;  // User, host, port and database only.

  std::string user;                     // If empty, the option files' or the system's.
  std::optional<std::string> password;  // If absent, the option files' or $MYSQL_PWD.
  std::string host;
  uint16_t port = 3306;
  std::string database;  // May be empty.
  std::string socket;
  TlsMode tls = TlsMode::kPreferred;
  std::string authorities;  // These four are paths.
  std::string certificate;
  std::string key;
  std::string server_key;
  uint32_t connect_timeout_seconds = 5;
  // If set, a connection that reaches any other server fails with Code::kConflict.
  std::string server_uuid;
};

}  // namespace tarn::source::mysql
