#pragma once

#include <string>
#include <vector>

#include "rest/http/message.h"

// What a browser adds to a request by itself: where it comes from, and cookies.
namespace tarn::console {

// Every request of the page has this header. Its value is the login's key, if there is one.
inline constexpr const char* kKeyHeader = "x-tarn-console";

// Throws a Refusal unless this is a POST of JSON that no other origin's page can have sent.
void RefuseOtherSites(const rest::Request& request);

// There may be several, since any port of the host can set one of the same name.
std::vector<std::string> CookiesOf(const rest::Request& request);
// As a Set-Cookie header. An empty `value` deletes the cookie.
std::string SetCookie(const rest::Request& request, const std::string& value, bool tls);

}  // namespace tarn::console
