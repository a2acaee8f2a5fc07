#pragma once

#include <string>

#include "base/error.h"
#include "storage/s3/settings.h"

namespace tarn::storage::s3 {

// A request that did not succeed.
struct Failure {
  std::string verb;  // Such as "read".
  std::string url;
  std::string bucket;
  std::string endpoint;  // Empty for AWS.
  Signer signer = Signer::kEnvironment;
  int status = 0;    // HTTP's, or 0 if no whole reply came.
  std::string name;  // S3's code, such as "NoSuchBucket". A reply to HEAD has none.
  std::string message;
  std::string bucket_region;  // The reply's x-amz-bucket-region header.
};

// The error to show, with its remedy. It is Code::kUnavailable if another try may succeed, and
// Code::kExists if a conditional write lost. A missing bucket is Code::kInvalid, so that no caller
// takes it for a missing object.
Error Explain(const Failure& failure);

// The region to ask instead, if the request was refused for going to the wrong one. Else empty.
std::string RightRegion(const Failure& failure);

}  // namespace tarn::storage::s3
