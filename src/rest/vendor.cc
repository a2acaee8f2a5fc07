#include "rest/vendor.h"

#include <algorithm>
#include <cctype>

#include "auth/urls.h"
#include "base/error.h"
#include "base/json_fields.h"
#include "base/log.h"
#include "storage/url.h"

namespace tarn::rest {
namespace {

using iceberg::Properties;
using json::Json;
using storage::s3::Settings;

constexpr Duration kReuseTime = std::chrono::minutes(10);
constexpr Duration kRetryTime = std::chrono::seconds(10);
constexpr size_t kMaxKept = 10'000;
constexpr size_t kMaxSessionNameBytes = 64;
constexpr const char* kOutage = "";  // The key of a failure that is not one table's.

bool IsInS3(const std::string& folder) {
  return (folder.starts_with("s3://") || folder.starts_with("s3a://") ||
          folder.starts_with("s3n://")) &&
         auth::Canonical(folder).has_value();
}

bool IsAws(const Settings& settings) {
  return settings.endpoint.empty() || storage::s3::IsAwsEndpoint(settings.endpoint);
}

// A policy takes these three for wildcards and variables.
std::string Literal(std::string_view text) {
  std::string literal;
  for (const char c : text) {
    literal += c == '*' || c == '?' || c == '$' ? Format("${{{}}}", c) : std::string(1, c);
  }
  return literal;
}

Json Statement(const char* effect, const std::vector<const char*>& actions,
               const std::string& resource, const Json& patterns = {}) {
  Json statement = {{"Effect", effect}, {"Action", actions}, {"Resource", resource}};
  if (!patterns.is_null()) statement["Condition"]["StringLike"] = patterns;
  return statement;
}

std::string Policy(const std::vector<Vendor::Folder>& folders, const std::string& role, bool aws) {
  // Such as "arn:aws-cn:".
  const std::string start = aws ? role.substr(0, role.find(':', 4) + 1) : "arn:aws:";
  Json all = Json::array();
  for (const Vendor::Folder& folder : folders) {
    if (!IsInS3(folder.url)) continue;
    const storage::Url url = storage::ParseUrl(storage::AsFolder(folder.url));
    const std::string bucket = Format("{}s3:::{}", start, url.bucket);
    const std::string keys = Literal(url.key) + '*';
    const std::string objects = Format("{}/{}", bucket, keys);
    all.push_back(Statement("Allow", {"s3:GetBucketLocation"}, bucket));
    all.push_back(Statement("Allow", {"s3:ListBucket"}, bucket, {{"s3:prefix", keys}}));
    all.push_back(Statement("Allow", {"s3:GetObject"}, objects));
    if (!folder.writable) continue;
    all.push_back(Statement("Allow", {"s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"},
                            objects));
    // The server believes a metadata file about where the table lies, so it alone writes them.
    std::vector<const char*> denied = {"s3:PutObject"};
    if (!folder.purgeable) denied.push_back("s3:DeleteObject");
    all.push_back(Statement("Deny", denied, objects + ".metadata.json*"));
  }
  if (all.empty()) return "";
  if (aws) {
    all.push_back(Statement("Allow", {"kms:Decrypt", "kms:GenerateDataKey"}, "*",
                            {{"kms:ViaService", "s3.*"}}));
  }
  return json::Dump({{"Version", "2012-10-17"}, {"Statement", all}});
}

// The store's audit log shows it.
std::string SessionName(const std::string& user) {
  std::string name = ("tarn-" + user).substr(0, kMaxSessionNameBytes);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0) c = '-';
  }
  return name;
}

}  // namespace

bool Vendor::Serves(const std::string& folder) { return IsInS3(folder); }

Properties Vendor::Describe(const std::string& folder) {
  if (!IsInS3(folder)) return {};
  const Settings& settings = sdk().settings();
  Properties config = {{"client.region", settings.region}, {"s3.region", settings.region}};
  if (IsAws(settings)) {
    config["s3.cross-region-access-enabled"] = "true";
  } else {
    config["s3.endpoint"] = settings.endpoint;
    config["s3.path-style-access"] = settings.virtual_hosts ? "false" : "true";
  }
  if (settings.encryption == "AES256") config["s3.sse.type"] = "s3";
  if (settings.encryption == "aws:kms") config["s3.sse.type"] = "kms";
  if (!settings.kms_key_id.empty()) config["s3.sse.key"] = settings.kms_key_id;
  return config;
}

Properties Vendor::Vend(const std::string& user, const std::vector<Folder>& folders) {
  if (std::ranges::none_of(folders, IsInS3, &Folder::url)) return {};
  const bool aws = IsAws(sdk().settings());
  const std::string policy = Policy(folders, role_, aws);
  const std::string key = Format("{} {}", policy, user);
  if (const auto kept = FindKept(key)) return *kept;
  if (FindKept(kOutage)) return {};
  try {
    if (aws && role_.empty()) throw Error(Code::kInvalid, "on AWS that needs --vend-role");
    // MinIO does not know AWS's escapes, and still finds a wildcard in them.
    if (!aws && policy.find("${") != std::string::npos) {
      throw Error(Code::kInvalid, "a policy cannot name {}, as it has *, ? or $", folders[0].url);
    }
    const auto [loan, expires_ms] = sdk().StartSession({role_, SessionName(user)}, policy);
    const Properties credentials = {{"s3.access-key-id", loan.key_id},
                                    {"s3.secret-access-key", loan.secret},
                                    {"s3.session-token", loan.token},
                                    {"s3.session-token-expires-at-ms", std::to_string(expires_ms)}};
    Keep(key, credentials, kReuseTime);
    return credentials;
  } catch (const Error& error) {
    Keep(error.code() == Code::kUnavailable ? kOutage : key, {}, kRetryTime);
    std::call_once(warned_, [&] {
      log::Warning(
          Format("REST clients must use their own keys for S3, and agents theirs or this server, "
                 "as Tarn cannot vend any: {}",
                 error.what()));
    });
    return {};
  }
}

storage::s3::Sdk& Vendor::sdk() {
  const std::scoped_lock lock(mutex_);
  if (!sdk_) sdk_ = std::make_unique<storage::s3::Sdk>(storage::s3::ReadSettings());
  return *sdk_;
}

std::optional<Properties> Vendor::FindKept(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = kept_.find(key);
  if (found == kept_.end() || found->second.until <= clock_.Monotonic()) return std::nullopt;
  return found->second.credentials;
}

void Vendor::Keep(const std::string& key, const Properties& credentials, Duration time) {
  const std::scoped_lock lock(mutex_);
  if (kept_.size() >= kMaxKept) kept_.clear();
  kept_[key] = {credentials, clock_.Monotonic() + time};
}

}  // namespace tarn::rest
