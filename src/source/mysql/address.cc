#include "source/mysql/address.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace tarn::source::mysql {
namespace {

[[noreturn]] void ThrowMalformed() {
  throw Error(Code::kInvalid,
              "the source URL is malformed; write mysql://user:password@host:3306/database, and "
              "percent-encode special characters in the user and password (@ is %40, / is %2F, "
              "% is %25), or set MYSQL_PWD");
}

template <typename T>
T ParseNumber(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) ThrowMalformed();
  return value;
}

std::string Decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 3 > text.size()) ThrowMalformed();
    decoded += text[i] == '%' ? static_cast<char>(ParseNumber<uint8_t>(text.substr(i + 1, 2), 16))
                              : text[i];
    if (text[i] == '%') i += 2;
  }
  if (decoded.find('\0') != std::string::npos) ThrowMalformed();
  return decoded;
}

// Takes what follows the first `mark` off `text`.
std::optional<std::string_view> CutAfter(std::string_view& text, char mark, size_t from = 0) {
  const size_t at = text.find(mark, from);
  if (at == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

// In lower case, without the marks that spellings differ in: ssl-mode, ssl_mode, sslMode.
std::string Fold(std::string_view name) {
  std::string folded = ToLower(name);
  std::erase_if(folded, [](char c) { return c == '-' || c == '_'; });
  return folded;
}

TlsMode ParseTlsMode(const std::string& text) {
  static const std::map<std::string, TlsMode> modes = {{"disabled", TlsMode::kDisabled},
                                                       {"preferred", TlsMode::kPreferred},
                                                       {"required", TlsMode::kRequired},
                                                       {"verifyca", TlsMode::kVerified},
                                                       {"verifyidentity", TlsMode::kVerified}};
  if (const auto found = modes.find(Fold(text)); found != modes.end()) return found->second;
  throw Error(Code::kInvalid,
              "ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
}

void ReadParameters(std::string_view query, Address& address) {
  const std::map<std::string, std::string*> texts = {
      {"socket", &address.socket},       {"sslca", &address.authorities},
      {"sslcert", &address.certificate}, {"sslkey", &address.key},
      {"user", &address.user},           {"serverpublickeypath", &address.server_key}};
  std::optional<TlsMode> tls;
  for (const auto item : std::views::split(query, '&')) {
    std::string_view given(item.begin(), item.end());
    const std::string value = Decode(CutAfter(given, '=').value_or(""));
    const std::string name = Fold(given);
    if (const auto text = texts.find(name); text != texts.end()) {
      *text->second = value;
    } else if (name == "password") {
      address.password = value;
    } else if (name == "sslmode") {
      tls = ParseTlsMode(value);
    } else if (name == "connecttimeout") {
      address.connect_timeout_seconds = ParseNumber<uint16_t>(value);
    } else {
      throw Error(Code::kInvalid,
                  "the source URL has an unknown parameter; it takes ssl-mode, ssl-ca, ssl-cert, "
                  "ssl-key, server-public-key-path, socket, connect-timeout, user and password");
    }
  }
  address.tls =
      tls.value_or(address.authorities.empty() ? TlsMode::kPreferred : TlsMode::kVerified);
}

}  // namespace

Address Address::Parse(const std::string& url) {
  Address address;
  std::string_view server = std::string_view(url).substr(url.find("://") + 3);
  const std::string_view query = CutAfter(server, '?').value_or("");
  const std::string_view database = CutAfter(server, '/').value_or("");
  if (const std::optional<std::string_view> rest = CutAfter(server, '@')) {
    if (const auto password = CutAfter(server, ':')) address.password = Decode(*password);
    address.user = Decode(std::exchange(server, *rest));
  }
  // A raw @ or / in a password would put the rest of it where errors print it.
  if (server.find('@') != std::string_view::npos ||
      database.find_first_of("@/") != std::string::npos || query.find('@') < query.find('=')) {
    ThrowMalformed();
  }
  const bool bracketed = server.starts_with('[');
  const auto port = CutAfter(server, ':', bracketed ? server.find(']') : 0);
  if (bracketed && !server.ends_with(']')) ThrowMalformed();
  address.host = Decode(bracketed ? server.substr(1, server.size() - 2) : server);
  // The library would take such a host for a list of options.
  if (address.host.find_first_of(";=") != std::string::npos) ThrowMalformed();
  if (address.host.empty()) address.host = GetEnv("MYSQL_HOST").value_or("localhost");
  address.port = ParseNumber<uint16_t>(port.value_or(GetEnv("MYSQL_TCP_PORT").value_or("3306")));
  address.database = Decode(database);
  ReadParameters(query, address);
  return address;
}

std::string Address::Display() const {
  const bool bracketed = host.find(':') != std::string::npos;
  return Format("mysql://{}@{}:{}/{}", user, bracketed ? '[' + host + ']' : host, port, database);
}

}  // namespace tarn::source::mysql
