#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "auth/logins.h"
#include "catalog/lake.h"
#include "rest/http/message.h"

namespace tarn::rest {

struct Counters {
  std::array<int64_t, 6> replies{};  // By the first digit of their status.
};

// More routes, with logins of their own. It gives nothing for a path that is not one of them, and
// is called from any thread.
using Mount = std::function<std::optional<Response>(const Request&)>;

struct Options {
  std::string host = "127.0.0.1";
  int port = 0;             // 0 picks a free one.
  std::string certificate;  // With its key, a PEM file. Empty for plain HTTP.
  std::string key;
  std::string vend_role;  // The ARN of the role whose credentials clients get.
  // Prometheus text. It is called from any thread, perhaps before the constructor returns.
  std::function<std::string(const Counters&)> metrics;
  std::vector<Mount> mounts;
};

// The HTTP port: /healthz, /metrics, and an Iceberg REST catalog at /v1. It serves from when it is
// made until it is destroyed. Safe from any thread.
class Server {
 public:
  // Code::kInvalid if the port is taken, or the certificate unusable.
  Server(const catalog::Lake& lake, auth::Logins& logins, Options options);
  // Waits for requests that are under way, so stop the lake's storage first.
  ~Server();

  int port() const;
  Counters counters() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::rest
