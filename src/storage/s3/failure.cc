#include "storage/s3/failure.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "storage/s3/settings.h"

namespace tarn::storage::s3 {
namespace {

struct Diagnosis {
  Code code;
  std::string text;
};

bool IsNamed(const Failure& failure, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, failure.name) != names.end();
}

bool Mentions(const Failure& failure, std::string_view text) {
  return (failure.name + failure.message).find(text) != std::string::npos;
}

std::string ServerSays(const Failure& failure) {
  constexpr size_t kMaxLength = 400;
  if (failure.name.empty()) return Format("HTTP {}", failure.status);
  return Format("HTTP {} {}: {}", failure.status, failure.name,
                failure.message.substr(0, kMaxLength));
}

Diagnosis DiagnoseNetwork(const Failure& failure, const std::string& server) {
  // The SDK passes libcurl's code on only as text. These two are about certificates.
  if (Mentions(failure, "curlCode: 60,") || Mentions(failure, "curlCode: 77,")) {
    return {Code::kInvalid,
            Format("the certificate of {} cannot be verified ({}); set AWS_CA_BUNDLE to a file "
                   "that holds its authority's certificate",
                   server, failure.message)};
  }
  return {Code::kUnavailable,
          Format("no whole reply from {} ({}); check the network, AWS_ENDPOINT_URL and that the "
                 "server is up",
                 server, failure.message)};
}

Diagnosis DiagnoseRefusal(const Failure& failure, const std::string& server) {
  // S3's reply to a bad token or signature may quote it, so those messages are left out.
  if (IsNamed(failure, {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken",
                        "InvalidTokenId", "InvalidSecurity"})) {
    return {Code::kDenied,
            Format("{} rejected the credentials ({}); check {}", server, failure.name,
                   failure.signer == Signer::kGivenKeys
                       ? "the keys in the statement or its named collection"
                       : "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or "
                         "AWS_PROFILE")};
  }
  if (failure.signer == Signer::kNobody && (failure.status == 401 || failure.status == 403)) {
    return {Code::kDenied,
            Format("{} denies access to unsigned requests; give keys, a named collection, or "
                   "use_environment_credentials = true",
                   server)};
  }
  if (failure.signer == Signer::kGivenKeys && failure.name.starts_with("Authorization")) {
    return {Code::kDenied, Format("{} rejected the signature ({}); check the keys and the region",
                                  server, failure.name)};
  }
  if (IsNamed(failure, {"ExpiredToken", "TokenRefreshRequired"})) {
    return {Code::kDenied,
            "the AWS session has expired; renew it, or use a role or profile that renews itself"};
  }
  if (failure.name == "RequestTimeTooSkewed") {
    return {Code::kUnavailable,
            Format("this machine's clock differs from that of {}; set it right", server)};
  }
  if (Mentions(failure, "KMS") || Mentions(failure, "kms:")) {
    return {Code::kDenied, Format("encryption failed ({}); check TARN_S3_SSE_KMS_KEY_ID, and allow "
                                  "kms:GenerateDataKey and kms:Decrypt on the key",
                                  ServerSays(failure))};
  }
  if (failure.status == 401 || failure.status == 403) {
    return {
        Code::kDenied,
        Format(
            "access is denied ({}); check the credentials, and allow them s3:GetObject, "
            "s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload and s3:ListBucket on bucket {}",
            ServerSays(failure), failure.bucket)};
  }
  return {Code::kInvalid,
          Format("{} refused it ({}); check the URL, AWS_ENDPOINT_URL and AWS_REGION", server,
                 ServerSays(failure))};
}

bool IsPassing(const Failure& failure) {
  // Completing an upload can fail after its status line has said 200.
  const int status = failure.status;
  if (failure.name.starts_with("kms:")) return false;  // MinIO's code for a wrong key has a 5xx.
  return status == 200 || status == 408 || status == 429 || (status >= 500 && status != 501) ||
         IsNamed(failure, {"RequestTimeout", "SlowDown", "IncompleteBody", "BadDigest",
                           "XAmzContentSHA256Mismatch", "OperationAborted",
                           "ConditionalRequestConflict", "KMS.ThrottlingException"});
}

Diagnosis Diagnose(const Failure& failure) {
  const std::string server = failure.endpoint.empty() ? "Amazon S3" : failure.endpoint;
  if (failure.status == 0) return DiagnoseNetwork(failure, server);
  if (failure.name == "NoSuchBucket") {
    return {Code::kInvalid, Format("bucket {} does not exist on {}; create it, or correct its name",
                                   failure.bucket, server)};
  }
  if (failure.status == 507 || failure.name == "XMinioAdminBucketQuotaExceeded") {
    return {Code::kNoSpace,
            Format("{} is full ({}); free some space", server, ServerSays(failure))};
  }
  if (IsPassing(failure)) {
    return {Code::kUnavailable,
            Format("{} is failing or busy ({}); try again later", server, ServerSays(failure))};
  }
  if (failure.name == "NoSuchUpload") return {Code::kNotFound, "its upload was aborted"};
  if (failure.status == 404 && IsNamed(failure, {"", "NoSuchKey"}))
    return {Code::kNotFound, "there is no such object"};
  if (failure.status == 412) return {Code::kExists, "it exists already"};
  if (failure.status == 416) return {Code::kCorrupt, "it ends too soon, so it was cut short"};
  return DiagnoseRefusal(failure, server);
}

}  // namespace

Error Explain(const Failure& failure) {
  const Diagnosis diagnosis = Diagnose(failure);
  return {diagnosis.code, "cannot {} {}: {}", failure.verb, failure.url, diagnosis.text};
}

std::string RightRegion(const Failure& failure) {
  if (failure.status != 301 && failure.status != 307 && failure.status != 400) return "";
  std::string region = failure.bucket_region;
  constexpr std::string_view kHint = "expecting '";
  if (const size_t hint = failure.message.find(kHint); hint != std::string::npos) {
    const size_t start = hint + kHint.size();
    region = failure.message.substr(start, failure.message.find('\'', start) - start);
  }
  return IsRegionName(region) ? region : "";
}

}  // namespace tarn::storage::s3
