#include "rest/server.h"

#include <atomic>
#include <utility>

#include "rest/call.h"
#include "rest/http/exchange.h"
#include "rest/http/listener.h"
#include "rest/login.h"
#include "rest/routes.h"

namespace tarn::rest {
namespace {

bool Is(const Request& request, const std::vector<std::string>& path, std::string_view method) {
  if (request.path != path) return false;
  if (request.method == method || (request.method == "HEAD" && method == "GET")) return true;
  throw Refusal(405, "BadRequestException", Format("this path takes only {}", method));
}

}  // namespace

class Server::Impl {
 public:
  Impl(const catalog::Lake& lake, auth::Logins& logins, Options options)
      : logins_(logins),
        options_(std::move(options)),
        service_{lake, stop_.get_token(), Vendor(lake.env.clock, options_.vend_role),
                 StagedTables(lake.env.clock)},
        responder_{[this](const Request& request) { return Answer(request); },
                   [this](int status) { ++replies_.at(status / 100); }},
        listener_(options_.host, options_.port,
                  options_.certificate.empty()
                      ? nullptr
                      : auth::LoadServerTls(options_.certificate, options_.key),
                  [this](Channel& channel) { ServeHttp(channel, responder_); }) {}

  ~Impl() { stop_.request_stop(); }

  int port() const { return listener_.port(); }

  Counters counters() const {
    Counters counters;
    std::ranges::copy(replies_, counters.replies.begin());
    return counters;
  }

 private:
  Response Answer(const Request& request) {
    if (Is(request, {"healthz"}, "GET")) return {.body = "ok\n", .content_type = "text/plain"};
    if (Is(request, {"v1", "oauth", "tokens"}, "POST")) return IssueToken(logins_, request);
    for (const Mount& mount : options_.mounts) {
      if (std::optional<Response> response = mount(request)) return *std::move(response);
    }
    const auth::AccessPtr access = LogIn(logins_, request);
    if (Is(request, {"metrics"}, "GET")) {
      access->Need(auth::Privilege::kSelect, auth::kSystemSpace, "metrics");
      return {.body = options_.metrics ? options_.metrics(counters()) : "",
              .content_type = "text/plain; version=0.0.4; charset=utf-8"};
    }
    return AnswerCatalog(service_, *access, request);
  }

  auth::Logins& logins_;
  const Options options_;
  std::stop_source stop_;
  Service service_;
  std::array<std::atomic<int64_t>, 6> replies_{};
  const Responder responder_;
  Listener listener_;  // Last, since its threads use the rest.
};

Server::Server(const catalog::Lake& lake, auth::Logins& logins, Options options)
    : impl_(std::make_unique<Impl>(lake, logins, std::move(options))) {}

Server::~Server() = default;

int Server::port() const { return impl_->port(); }

Counters Server::counters() const { return impl_->counters(); }

}  // namespace tarn::rest
