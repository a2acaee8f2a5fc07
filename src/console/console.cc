#include "console/console.h"

#include <exception>
#include <thread>
#include <utility>

#include "base/log.h"
#include "console/browser.h"
#include "console/history.h"
#include "console/limits.h"
#include "console/listings.h"
#include "console/page.h"
#include "console/runs.h"
#include "console/visits.h"
#include "console/worksheets.h"
#include "mirror/mirror.h"
#include "rest/http/limits.h"

namespace tarn::console {
namespace {

using json::Json;
using json::TextAt;
using rest::Refusal;
using rest::Request;
using rest::Response;

Json ReadBody(const Request& request, size_t max_bytes) {
  Json body = json::ParseOrNull(request.read_body(max_bytes));
  if (!body.is_object()) throw Error(Code::kInvalid, "the body must be a JSON object");
  return body;
}

Script ReadScript(const Json& body) {
  const int64_t rows = body.contains("max_rows") ? json::IntegerAt(body, "max_rows") : kDefaultRows;
  if (!json::At(body, "sql").is_string() || rows < 1 || std::cmp_greater(rows, kMaxRows)) {
    throw Error(Code::kInvalid, "give sql as text, and max_rows from 1 to {}", kMaxRows);
  }
  return {TextAt(body, "run"), TextAt(body, "sql"), static_cast<size_t>(rows)};
}

std::vector<mirror::Status> ReadMirrors(const catalog::Lake& lake) {
  std::vector<mirror::Status> mirrors;
  for (const std::string& name : mirror::List(lake)) {
    try {
      mirrors.push_back(mirror::ReadStatus(lake, name));
    } catch (const Error&) {
      mirrors.push_back({.name = name});  // A gap in its chart. system.mirrors gives the reason.
    }
  }
  return mirrors;
}

}  // namespace

class Console::Impl {
 public:
  Impl(const catalog::Lake& lake, engine::Engine& engine, auth::Logins& logins,
       const Options& options)
      : lake_(lake),
        engine_(engine),
        logins_(logins),
        tls_(options.tls),
        visits_(logins, lake.env.clock),
        worksheets_(lake, engine),
        runs_(lake.env.clock, options.niceness, options.stop),
        listings_(lake, engine),
        keeper_([this](const std::stop_token& stop) { Keep(stop); }) {}

  std::optional<Response> Answer(const Request& request) {
    if (request.path.size() != 2 || request.path[0] != "api") return ServePage(request);
    RefuseOtherSites(request);
    const std::string& call = request.path[1];
    if (call == "login") return LogIn(request);
    const VisitPtr visit = Identify(request);
    const Json body = ReadBody(request, kMaxRequestBytes);
    if (call == "logout") return LogOut(request, *visit);
    return Response{.body = json::Dump(Call(call, visit, body))};
  }

 private:
  Response LogIn(const Request& request) {
    const Json body = ReadBody(request, rest::kMaxFormBytes);
    try {
      const Ticket ticket =
          visits_.Begin(TextAt(body, "user"), TextAt(body, "password"), request.peer);
      return {.body = json::Dump({{"key", ticket.key}}),
              .headers = {{"Set-Cookie", SetCookie(request, ticket.cookie, tls_)}}};
    } catch (const Error& error) {
      if (error.code() != Code::kDenied && error.code() != Code::kUnavailable) throw;
      throw Refusal(error.code() == Code::kDenied ? 401 : 429, "NotAuthorizedException",
                    error.what());
    }
  }

  Response LogOut(const Request& request, Visit& visit) {
    visit.ended = true;
    worksheets_.Sweep();
    return {.body = "{}", .headers = {{"Set-Cookie", SetCookie(request, "", tls_)}}};
  }

  VisitPtr Identify(const Request& request) {
    const std::string key = rest::ValueOf(request.headers, kKeyHeader);
    for (const std::string& cookie : CookiesOf(request)) {
      if (VisitPtr visit = visits_.Find({cookie, key})) return visit;
    }
    throw Refusal(401, "NotAuthorizedException", "this needs a login, or yours has ended");
  }

  Json Call(const std::string& call, const VisitPtr& visit, const Json& body) {
    if (call == "sql") return Run(visit, body);
    if (call == "open") return {{"worksheet", worksheets_.Open(visit)}};
    if (call == "close") {
      worksheets_.Close(visit, TextAt(body, "worksheet"));
    } else if (call == "cancel") {
      runs_.Cancel(visit, TextAt(body, "run"));
    } else {
      return Look(call, *logins_.AccessOf(visit->user_id), body);
    }
    return Json::object();
  }

  Json Run(const VisitPtr& visit, const Json& body) {
    const Script script = ReadScript(body);
    const std::shared_ptr<sql::Connection> connection =
        body.contains("worksheet")
            ? worksheets_.Take(visit, TextAt(body, "worksheet"))
            : std::make_shared<sql::Connection>(lake_, engine_, visit->user_id);
    return runs_.Run(visit, *connection, script);
  }

  Json Look(const std::string& call, const auth::Access& access, const Json& body) const {
    if (call == "user") {
      return {{"name", access.user()},
              {"admin", access.admin()},
              {"readable", listings_.Readable(access)}};
    }
    if (call == "jobs") return listings_.Jobs(access, TextAt(body, "table"), TextAt(body, "of"));
    if (call == "tables") return listings_.Tables(access);
    if (call == "summaries") return listings_.Summaries(access, json::At(body, "tables"));
    if (call != "history") throw Refusal(404, "NotFoundException", "the console has no such call");
    access.Need(auth::Privilege::kSelect, auth::kSystemSpace, "mirrors");
    return history_.Read(TextAt(body, "mirror"));
  }

  // Nothing that goes wrong here may end the server.
  void Keep(const std::stop_token& stop) {
    std::string trouble;
    for (; !stop.stop_requested(); lake_.env.clock.Sleep(kSampleInterval, stop)) {
      try {
        worksheets_.Sweep();
        visits_.Sweep();
        history_.Add(lake_.env.clock.Now(), ReadMirrors(lake_));
        trouble.clear();
      } catch (const std::exception& failure) {
        if (std::exchange(trouble, failure.what()) == failure.what()) continue;
        log::Warning(Format("the console cannot read the lake's state: {}", trouble));
      }
    }
  }

  const catalog::Lake& lake_;
  engine::Engine& engine_;
  auth::Logins& logins_;
  const bool tls_;
  Visits visits_;
  Worksheets worksheets_;
  Runs runs_;
  const Listings listings_;
  History history_;
  std::jthread keeper_;  // Last, since it uses the rest.
};

Console::Console(const catalog::Lake& lake, engine::Engine& engine, auth::Logins& logins,
                 const Options& options)
    : impl_(std::make_unique<Impl>(lake, engine, logins, options)) {}

Console::~Console() = default;

rest::Mount Console::mount() {
  return [impl = impl_.get()](const Request& request) { return impl->Answer(request); };
}

std::string Address(const std::string& host, int port, bool tls) {
  std::string name = host == "0.0.0.0" || host == "::" ? "localhost" : host;
  if (name.find(':') != std::string::npos) name = Format("[{}]", name);
  return Format("{}://{}:{}", tls ? "https" : "http", name, port);
}

}  // namespace tarn::console
