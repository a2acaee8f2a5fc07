#include "source/mysql/connection.h"

#include <fcntl.h>
#include <mysql.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

namespace tarn::source::mysql {
namespace {

constexpr const char* kSessionSettings =
    "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', autocommit = 1, completion_type = 0, "
    "transaction_isolation = 'REPEATABLE-READ', wait_timeout = 2000000, "
    "net_write_timeout = 2000000, max_execution_time = 0, sql_big_selects = 1, "
    "sql_select_limit = 18446744073709551615, information_schema_stats_expiry = 0";

constexpr unsigned kAccessDenied = 1045;
constexpr unsigned kInterrupted = 1317;
constexpr unsigned kTlsFailed = 2026;

Code CodeOf(unsigned number) {
  switch (number) {
    case 1049:  // No such database.
    case 1054:  // No such column.
    case 1146:  // No such table.
    case 1176:  // No such index.
    case 1205:  // A lock's timeout.
    case 1213:  // A deadlock.
    case 1412:  // The table is newer than the snapshot.
      return Code::kConflict;
    case kAccessDenied:
    case 1044:  // To a database.
    case 1130:  // From this host.
    case 1142:  // To a table.
    case 1143:  // To a column.
    case 1227:  // To a command.
    case 3159:  // Without TLS.
      return Code::kDenied;
    default:
      return Code::kUnavailable;
  }
}

std::string_view RemedyFor(unsigned number) {
  if (number == kAccessDenied) {
    return "give the right user and password in the URL, in MYSQL_PWD or in ~/.my.cnf";
  }
  if (number == kTlsFailed) return "check ssl-mode, ssl-ca and the host's name in the URL";
  if (number < 2000 || number >= 3000) return "ask the server's administrator";
  return "check the host and port, that the server is running and listens there, and that a "
         "firewall (on RDS: the security group) lets this machine in";
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) {
    quoted.append(c == quote || (c == '\\' && quote == '\'') ? 2 : 1, c);
  }
  return quoted + quote;
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

void KeepAlive(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);  // It fails for a local socket.
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
}

}  // namespace

std::string QuoteName(std::string_view name) { return Quote(name, '`'); }
std::string QuoteText(std::string_view text) { return Quote(text, '\''); }
int64_t ToInteger(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

void Connection::Close::operator()(st_mysql* connection) const { mysql_close(connection); }

Connection::Connection(Address address, std::stop_token stop, uint32_t read_timeout_seconds)
    : address_(std::move(address)), stop_(std::move(stop)) {
  Connect(read_timeout_seconds);
  socket_.emplace(fcntl(mysql_get_socket(connection_.get()), F_DUPFD_CLOEXEC, 0), "a socket");
  KeepAlive(socket_->descriptor());
  on_stop_.emplace(stop_, [this] { shutdown(socket_->descriptor(), SHUT_RDWR); });
  const std::string_view server = mysql_get_server_info(connection_.get());
  if (version() < 80000 || server.find("MariaDB") != std::string_view::npos) {
    throw Error(Code::kUnsupported, "{} is of version {}; Tarn mirrors MySQL 8.0 and later",
                address_.Display(), server);
  }
  Query(kSessionSettings);
  if (!address_.server_uuid.empty() && Value("SELECT @@server_uuid") != address_.server_uuid) {
    throw Error(Code::kConflict, "{} now leads to another server", address_.Display());
  }
  if (version() >= 80030) Query("SET show_gipk_in_create_table_and_information_schema = ON");
}

Connection::~Connection() = default;

void Connection::Connect(uint32_t read_timeout_seconds) {
  static std::once_flag started;
  std::call_once(started, [] { mysql_library_init(0, nullptr, nullptr); });
  connection_.reset(mysql_init(nullptr));
  MYSQL* mysql = connection_.get();
  TARN_CHECK(mysql != nullptr);
  const auto set = [mysql](mysql_option option, auto value) {
    mysql_options(mysql, option, &value);
  };
  const auto set_path = [mysql](mysql_option option, const std::string& path) {
    if (!path.empty()) mysql_options(mysql, option, path.c_str());
  };
  if (!address_.password) mysql_options(mysql, MYSQL_READ_DEFAULT_GROUP, "client");
  set(MYSQL_OPT_PROTOCOL, address_.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  set(MYSQL_OPT_CONNECT_TIMEOUT, address_.connect_timeout_seconds);
  set(MYSQL_OPT_READ_TIMEOUT, read_timeout_seconds);
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, size_t{2} << 30);
  set(MYSQL_OPT_LOCAL_INFILE, 0U);
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(address_.tls != TlsMode::kDisabled));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(address_.tls == TlsMode::kVerified));
  if (address_.tls == TlsMode::kVerified) set_path(MYSQL_OPT_SSL_CA, address_.authorities);
  set_path(MYSQL_OPT_SSL_CERT, address_.certificate);
  set_path(MYSQL_OPT_SSL_KEY, address_.key);
  set_path(MYSQL_SERVER_PUBLIC_KEY, address_.server_key);
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tarn");
  if (mysql_real_connect(mysql, address_.host.c_str(), OrNull(address_.user),
                         address_.password ? address_.password->c_str() : nullptr, nullptr,
                         address_.port, OrNull(address_.socket), 0) == nullptr) {
    const unsigned number = mysql_errno(mysql);
    throw Error(CodeOf(number), "cannot connect to {}: {}; {}", address_.Display(),
                mysql_error(mysql), RemedyFor(number));
  }
  if (address_.tls >= TlsMode::kRequired && mysql_get_ssl_cipher(mysql) == nullptr) {
    throw Error(Code::kDenied, "{} offers no TLS, which the URL's ssl-mode requires",
                address_.Display());
  }
}

int Connection::version() const {
  return static_cast<int>(mysql_get_server_version(connection_.get()));
}

Error Connection::Failure() const {
  if (stop_.stop_requested()) return {Code::kCancelled, "stopped"};
  MYSQL* mysql = connection_.get();
  return {CodeOf(mysql_errno(mysql)), "{}: {}", address_.Display(), mysql_error(mysql)};
}

std::vector<Row> Connection::Query(const std::string& sql) {
  std::vector<Row> rows;
  Stream(sql, [&](const RawRow& raw) {
    Row& row = rows.emplace_back(raw.values.size());
    for (size_t i = 0; i < row.size(); ++i) {
      if (raw.values[i] != nullptr) row[i].assign(raw.values[i], raw.sizes[i]);
    }
  });
  return rows;
}

void Connection::Stream(const std::string& sql, const std::function<void(const RawRow&)>& visit) {
  MYSQL* mysql = connection_.get();
  if (mysql_real_query(mysql, sql.data(), sql.size()) != 0) throw Failure();
  // Freeing it reads whatever rows are left.
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(mysql),
                                                                        &mysql_free_result);
  std::vector<uint32_t> collations(result ? mysql_num_fields(result.get()) : 0);
  const size_t count = collations.size();
  for (size_t i = 0; i < count; ++i) collations[i] = mysql_fetch_fields(result.get())[i].charsetnr;
  try {
    while (char** values = result ? mysql_fetch_row(result.get()) : nullptr) {
      visit({{values, count}, {mysql_fetch_lengths(result.get()), count}, collations});
    }
  } catch (const Error& error) {
    if (error.code() == Code::kConflict || error.code() == Code::kInvalid) {
      Cancel();
    } else {
      shutdown(socket_->descriptor(), SHUT_RDWR);
    }
    throw;
  } catch (...) {
    shutdown(socket_->descriptor(), SHUT_RDWR);
    throw;
  }
  if (mysql_errno(mysql) != 0) throw Failure();
}

void Connection::QueryWithin(Duration limit, const std::string& sql) {
  const std::jthread watchdog([&](const std::stop_token& ended) {
    SystemClock().Sleep(limit, ended);
    if (!ended.stop_requested()) Cancel();
  });
  try {
    Query(sql);
  } catch (const Error& error) {
    if (mysql_errno(connection_.get()) != kInterrupted) throw;
    throw Error(Code::kConflict, "{}", error.what());
  }
}

void Connection::Cancel() {
  try {
    Connection(address_, stop_).Query(Format("KILL QUERY {}", mysql_thread_id(connection_.get())));
  } catch (const Error&) {
    return;  // The rest of the rows are then read.
  }
}

void Connection::Send(uint8_t command, std::string_view arguments) {
  MYSQL* mysql = connection_.get();
  if (mysql->methods->db_command(mysql, static_cast<enum_server_command>(command), arguments.data(),
                                 arguments.size(), /*skip_check=*/1, nullptr) != 0) {
    throw Failure();
  }
}

std::string_view Connection::ReadEvent() {
  MYSQL* mysql = connection_.get();
  const auto size = mysql_net_read_packet(mysql);
  if (mysql_errno(mysql) != 0 || size == packet_error) throw Failure();
  if (size == 0 || mysql->net.read_pos[0] != 0) {
    throw Error(Code::kUnavailable, "{} ended its binary log's stream", address_.Display());
  }
  return {reinterpret_cast<const char*>(mysql->net.read_pos) + 1, size - 1};
}

}  // namespace tarn::source::mysql
