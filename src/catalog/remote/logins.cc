#include "catalog/remote/logins.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"
#include "storage/s3/sdk.h"

namespace tarn::catalog::remote {
namespace {

using namespace std::chrono_literals;
using Header = http::Fields::value_type;

class FixedHeader final : public Login {
 public:
  explicit FixedHeader(Header header) : header_(std::move(header)) {}

  void AddTo(http::Request& request) override { request.headers.push_back(header_); }

 private:
  Header header_;
};

// The grant of client credentials, repeated before each token expires.
class OAuth2 final : public Login {
 public:
  OAuth2(const storage::Env& env, const Settings& settings)
      : clock_(env.clock), api_(env, settings, nullptr) {
    const bool unity = settings.type() == Settings::Type::kUnity;
    const std::string credential = settings.Get("catalog_credential");
    const size_t colon = credential.find(':');
    http::Fields form = {{"grant_type", "client_credentials"},
                         {"client_secret", credential.substr(colon + 1)}};
    if (colon != std::string::npos) form.emplace_back("client_id", credential.substr(0, colon));
    const std::string scope = settings.Get("auth_scope", unity ? "all-apis" : "PRINCIPAL_ROLE:ALL");
    if (!scope.empty()) form.emplace_back("scope", scope);
    call_ = {.purpose = "log in to the catalog of " + settings.database(),
             .method = "POST",
             .url = settings.Get("oauth_server_uri",
                                 unity ? http::OriginOf(settings.url()) + "/oidc/v1/token"
                                       : settings.url() + "/v1/oauth/tokens"),
             .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
             .body = http::EncodeForm(form)};
  }

  void AddTo(http::Request& request) override {
    const std::scoped_lock lock(mutex_);
    if (header_.second.empty() || clock_.Monotonic() >= renew_at_) Fetch();
    request.headers.push_back(header_);
  }

  bool Renew(const http::Request& request) override {
    const std::scoped_lock lock(mutex_);
    if (request.headers.back() == header_) header_ = {};  // Or another thread has seen to it.
    return true;
  }

 private:
  void Fetch() {
    const Duration asked = clock_.Monotonic();
    const Answer answer = api_.Send(call_);
    const std::string token = json::TextAt(answer.body, "access_token");
    if (!answer.ok() || token.empty()) {
      throw Error(
          Code::kDenied,
          "cannot {}: it gave no token (HTTP {} {} {}); check catalog_credential, auth_scope "
          "and oauth_server_uri",
          call_.purpose, answer.status, answer.error_type, answer.error_message);
    }
    const int64_t seconds = json::IntegerAt(answer.body, "expires_in");
    const Duration term =
        std::chrono::seconds(seconds > 0 ? std::min<int64_t>(seconds, 86'400) : 3600);
    header_ = {"Authorization", "Bearer " + token};
    renew_at_ = asked + term - std::min<Duration>(term / 5, 5min);
  }

  Clock& clock_;
  Api api_;
  Call call_;
  std::mutex mutex_;
  Header header_;
  Duration renew_at_{};
};

class Signature final : public Login {
 public:
  Signature(const Settings& settings, std::string service)
      : sdk_(settings.Aws()),
        what_("the catalog of " + settings.database()),
        service_(std::move(service)) {}

  void AddTo(http::Request& request) override {
    const storage::Loan keys = sdk_.CredentialsFor(what_);
    request.signing = {keys.key_id, keys.secret, sdk_.settings().region, service_};
    if (!keys.token.empty()) request.headers.emplace_back("x-amz-security-token", keys.token);
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const unsigned char*>(request.body.data()), request.body.size(),
           digest.data());
    request.headers.emplace_back("x-amz-content-sha256",
                                 EncodeHex(std::string(digest.begin(), digest.end())));
  }

  bool Renew(const http::Request& request) override {
    return sdk_.CredentialsFor(what_).key_id != request.signing->key_id;
  }

 private:
  storage::s3::Sdk sdk_;
  std::string what_;
  std::string service_;
};

}  // namespace

std::unique_ptr<Login> TokenLogin(const storage::Env& env, const Settings& settings) {
  if (const std::string line = settings.Get("auth_header"); !line.empty()) {
    const size_t colon = line.find(':');
    return std::make_unique<FixedHeader>(
        Header(Trim(line.substr(0, colon)), Trim(line.substr(colon + 1))));
  }
  const std::string credential = settings.Get("catalog_credential");
  // ClickHouse's users give Unity's personal token there.
  const bool personal =
      settings.type() == Settings::Type::kUnity && credential.find(':') == std::string::npos;
  if (const std::string token = settings.Get("token", personal ? credential : ""); !token.empty()) {
    return std::make_unique<FixedHeader>(Header("Authorization", "Bearer " + token));
  }
  if (credential.empty()) return nullptr;
  return std::make_unique<OAuth2>(env, settings);
}

std::unique_ptr<Login> AwsLogin(const Settings& settings, const std::string& service) {
  return std::make_unique<Signature>(settings, service);
}

std::string AwsRegion(const Settings& settings) {
  const storage::s3::Settings aws = settings.Aws();
  return aws.region.empty() ? storage::s3::Sdk(aws).settings().region : aws.region;
}

}  // namespace tarn::catalog::remote
