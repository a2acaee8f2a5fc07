#include "rest/login.h"

#include <optional>

#include "base/base64.h"
#include "base/json_fields.h"
#include "base/text.h"
#include "rest/http/limits.h"

namespace tarn::rest {
namespace {

constexpr std::string_view kExchange = "urn:ietf:params:oauth:grant-type:token-exchange";

[[noreturn]] void Refuse(const std::string& message) {
  throw Refusal(401, "NotAuthorizedException", message);
}

// What follows the scheme in the Authorization header, if it has that scheme.
std::optional<std::string> FindProof(const Request& request, std::string_view scheme) {
  const std::string header = ValueOf(request.headers, "authorization");
  const size_t space = header.find(' ');
  if (space == std::string::npos || ToLower(header.substr(0, space)) != scheme) return std::nullopt;
  return std::string(Trim(header.substr(space)));
}

template <typename Check>
auto AsLogin(const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    if (error.code() == Code::kDenied) Refuse(error.what());
    throw;
  }
}

std::string CheckPassword(auth::Logins& logins, const Request& request, const std::string& name,
                          const std::string& password) {
  try {
    return AsLogin([&] { return logins.Check(name, password, request.peer); });
  } catch (const Error& error) {
    if (error.code() != Code::kUnavailable) throw;
    throw Refusal(429, "NotAuthorizedException", error.what());
  }
}

std::string CheckCredential(auth::Logins& logins, const Request& request, const std::string& pair) {
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) Refuse("give the credential as user:password");
  return CheckPassword(logins, request, pair.substr(0, colon), pair.substr(colon + 1));
}

std::optional<std::string> CheckBasic(auth::Logins& logins, const Request& request) {
  const std::optional<std::string> basic = FindProof(request, "basic");
  if (!basic) return std::nullopt;
  return CheckCredential(logins, request, DecodeBase64(*basic).value_or(""));
}

// Once its token has expired, Iceberg Java asks for an exchange with the password beside it.
std::string Identify(auth::Logins& logins, const Request& request, const Fields& form) {
  const std::string name = ValueOf(form, "client_id");
  const std::string secret = ValueOf(form, "client_secret");
  if (!secret.empty()) {
    return name.empty() ? CheckCredential(logins, request, secret)
                        : CheckPassword(logins, request, name, secret);
  }
  if (const auto id = CheckBasic(logins, request)) return *id;
  if (ValueOf(form, "grant_type") != kExchange) Refuse("give the credential as user:password");
  return AsLogin([&] { return logins.CheckToken(ValueOf(form, "subject_token")); });
}

Response OAuthError(int status, const char* error, const std::string& description) {
  return {status, json::Dump({{"error", error}, {"error_description", description}})};
}

}  // namespace

auth::AccessPtr LogIn(auth::Logins& logins, const Request& request) {
  return AsLogin([&] {
    if (const auto token = FindProof(request, "bearer")) {
      return logins.AccessOf(logins.CheckToken(*token));
    }
    if (const auto id = CheckBasic(logins, request)) return logins.AccessOf(*id);
    Refuse("this needs a login; give your client the credential user:password");
  });
}

Response IssueToken(auth::Logins& logins, const Request& request) {
  try {
    const Fields form = DecodeForm(request.read_body(kMaxFormBytes));
    const std::string grant = ValueOf(form, "grant_type");
    if (grant != "client_credentials" && grant != kExchange) {
      return OAuthError(400, grant.empty() ? "invalid_request" : "unsupported_grant_type",
                        "give the grant_type client_credentials, or that of a token exchange");
    }
    const std::string token = logins.IssueToken(Identify(logins, request, form));
    Identify(logins, request,
             form);  // Or it could be signed for a password that has just replaced this one.
    const auto life = std::chrono::floor<std::chrono::seconds>(auth::Logins::kTokenLife);
    return {.body = json::Dump(
                {{"access_token", token},
                 {"token_type", "bearer"},
                 {"expires_in", life.count()},
                 {"issued_token_type", "urn:ietf:params:oauth:token-type:access_token"}})};
  } catch (const Error& error) {
    const int status = ErrorResponse(error).status;
    if (status >= 500) throw;
    const bool of_login = status == 401 || status == 429;
    return OAuthError(status, of_login ? "invalid_client" : "invalid_request", error.what());
  }
}

}  // namespace tarn::rest
