#include "console/browser.h"

#include <ranges>
#include <string_view>

#include "base/text.h"

namespace tarn::console {
namespace {

using rest::ValueOf;

// Browsers send Sec-Fetch-Site only over TLS or to loopback. It holds behind a proxy that changes
// the Host, so it comes first. A client that sends neither header is no browser.
bool IsSameOrigin(const rest::Request& request) {
  const std::string site = ValueOf(request.headers, "sec-fetch-site");
  if (!site.empty()) return site == "same-origin";
  if (!request.headers.contains("origin")) return true;
  const std::string origin = ToLower(ValueOf(request.headers, "origin"));
  const std::string host = ToLower(ValueOf(request.headers, "host"));
  return origin == "http://" + host || origin == "https://" + host;
}

// Cookies ignore ports, so two servers on one host would otherwise end each other's logins.
std::string CookieName(const rest::Request& request) {
  const std::string host = ValueOf(request.headers, "host");
  const size_t last = host.find_last_not_of("0123456789");
  const bool has_port = last != std::string::npos && host[last] == ':';
  return has_port ? "tarn_" + host.substr(last + 1) : "tarn";
}

}  // namespace

void RefuseOtherSites(const rest::Request& request) {
  if (!IsSameOrigin(request) || !request.headers.contains(kKeyHeader)) {
    throw rest::Refusal(403, "ForbiddenException",
                        "only the console's own page may call this; other programs have the "
                        "PostgreSQL port and /v1");
  }
  if (request.method != "POST") {
    throw rest::Refusal(405, "BadRequestException", "this path takes only POST");
  }
  const std::string type = ToLower(ValueOf(request.headers, "content-type"));
  if (Trim(std::string_view(type).substr(0, type.find(';'))) != "application/json") {
    throw rest::Refusal(415, "BadRequestException", "send the body as application/json");
  }
}

std::vector<std::string> CookiesOf(const rest::Request& request) {
  const std::string header = ValueOf(request.headers, "cookie");
  const std::string start = CookieName(request) + '=';
  std::vector<std::string> values;
  for (const auto part : std::views::split(header, ';')) {
    const std::string_view cookie = Trim(std::string_view(part.begin(), part.end()));
    if (cookie.starts_with(start)) values.emplace_back(cookie.substr(start.size()));
  }
  return values;
}

// With no Path, it goes only to the folder of the route that set it, wherever a proxy has put that.
std::string SetCookie(const rest::Request& request, const std::string& value, bool tls) {
  const bool secure = tls || ValueOf(request.headers, "origin").starts_with("https://");
  return Format("{}={}; HttpOnly; SameSite=Strict{}{}", CookieName(request), value,
                secure ? "; Secure" : "", value.empty() ? "; Max-Age=0" : "");
}

}  // namespace tarn::console
