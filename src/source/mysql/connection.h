#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "source/mysql/address.h"

struct st_mysql;

namespace tarn::source::mysql {

std::string QuoteName(std::string_view name);
std::string QuoteText(std::string_view text);

using Row = std::vector<std::string>;        // NULL is empty.
int64_t ToInteger(const std::string& text);  // 0 if it is no number.

// A row of a result that is being read. A null value is NULL.
struct RawRow {
  std::span<char* const> values;
  std::span<const unsigned long> sizes;  // NOLINT(google-runtime-int)
  std::span<const uint32_t> collations;
};

// A session whose settings make every connection spell values alike. For one thread at a time.
// Once connected, every wait ends with Code::kCancelled when `stop` is requested. A lock that is
// not available, and a table or a column that is missing or has changed, is Code::kConflict.
// Faults of the connection, and server errors not known here, are Code::kUnavailable.
class Connection {
 public:
  // With `read_timeout_seconds`, so long a silence is a fault.
  Connection(Address address, std::stop_token stop, uint32_t read_timeout_seconds = 0);
  ~Connection();

  int version() const;  // 80402 is 8.4.2.

  std::vector<Row> Query(const std::string& sql);
  std::string Value(const std::string& sql) { return Query(sql).at(0).at(0); }
  void QueryWithin(Duration limit, const std::string& sql);  // Past it, Code::kConflict.
  // Visits the rows as they arrive. If `visit` throws Code::kConflict or Code::kInvalid, the
  // statement is cancelled, and the connection still works.
  void Stream(const std::string& sql, const std::function<void(const RawRow&)>& visit);

  // For a command that answers with the binary log.
  void Send(uint8_t command, std::string_view arguments);
  std::string_view ReadEvent();  // Valid until the next call.

 private:
  struct Close {
    void operator()(st_mysql* connection) const;
  };

  void Connect(uint32_t read_timeout_seconds);
  void Cancel();
  Error Failure() const;

  const Address address_;
  const std::stop_token stop_;
  std::unique_ptr<st_mysql, Close> connection_;
  std::optional<File> socket_;  // A duplicate, since the library closes its own at any fault.
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace tarn::source::mysql
