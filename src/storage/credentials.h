#pragma once

#include <memory>
#include <string>

#include "storage/env.h"

namespace tarn::storage {

// How a user asks for one bucket to be reached. What is empty comes from the environment, but its
// credentials go only to AWS, to the configured endpoint, and to `gs://` URLs. Any other endpoint
// gets unsigned requests.
struct S3Access {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::string region;
  bool anonymous = false;
  bool trusted = false;  // The environment's credentials may go to this endpoint too.
  // A URL on the only endpoint that these credentials are for. It also serves `s3://` locations.
  std::string home;
};

struct Place {
  std::string url;                     // In the form of NormalizeLocation(), naming no host.
  std::shared_ptr<ObjectStore> store;  // Null for a local path.
};

// `location` is a path, or an s3://, s3a://, gs:// or http(s):// URL of any endpoint, path-style
// or virtual-host. The store keeps to that endpoint and to `access`, reaches no local file, and
// must not outlive `env`. It makes no request.
Place Reach(const Env& env, const std::string& location, const S3Access& access);

}  // namespace tarn::storage
