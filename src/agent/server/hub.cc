#include "agent/server/hub.h"

#include <mutex>
#include <utility>

#include "agent/server/calls.h"
#include "agent/server/presence.h"
#include "base/log.h"
#include "codec/compression.h"
#include "mirror/agents/errands.h"
#include "mirror/handover.h"

namespace tarn::agent {
namespace {

namespace agents = mirror::agents;

constexpr size_t kPackedFromBytes = 8 << 10;
constexpr std::string_view kBearer = "Bearer ";

rest::Response Failure(int status, Code code, const std::string& message) {
  return {status, Message{{{"code", agents::NameOf(code)}, {"message", message}}}.Encode()};
}

rest::Response Failure(const Error& error) {
  const int status = error.code() == Code::kDenied    ? 403
                     : error.code() == Code::kInvalid ? 400
                                                      : 409;
  return Failure(status, error.code(), log::Printable(error.what()));
}

// A table's metadata comes back with every commit, and shrinks tenfold.
rest::Response Success(const Message& reply, const rest::Request& request) {
  rest::Response response{.body = reply.Encode(), .content_type = "application/octet-stream"};
  if (reply.head.contains("tables") && response.body.size() >= kPackedFromBytes &&
      rest::ValueOf(request.headers, "accept-encoding") == "gzip") {
    response.body = codec::Gzip(response.body);
    response.headers["Content-Encoding"] = "gzip";
  }
  return response;
}

Call FindCall(std::string_view name) {
  for (const auto find : {FindStateCall, FindTableCall, FindFileCall}) {
    if (const Call call = find(name)) return call;
  }
  throw Error(Code::kUnsupported, "this server has no such call; give it the agent's version");
}

}  // namespace

class Hub::Impl {
 public:
  Impl(const catalog::Lake& lake, const std::string& vend_role)
      : lake_(lake), vendor_(lake.env.clock, vend_role) {}

  rest::Response Answer(const rest::Request& request) {
    if (request.method != "POST" || request.path.size() != 3 || request.path[1] != kProtocol) {
      return Failure(
          404, Code::kUnsupported,
          Format("this server takes POST /agent/{}/…; give the agent its version", kProtocol));
    }
    const std::string proof = rest::ValueOf(request.headers, "authorization");
    const auto agent =
        agents::Identify(lake_, proof.starts_with(kBearer) ? proof.substr(kBearer.size()) : "");
    if (!agent) {
      return Failure(401, Code::kDenied,
                     "the server does not know this token, or it was revoked; ALTER AGENT … NEW "
                     "TOKEN makes another");
    }
    std::string body = request.read_body(kMaxMessageBytes);
    try {
      return Dispatch(*agent, request, Message::Parse(std::move(body)));
    } catch (const Error& error) {
      return Failure(error);
    }
  }

  void Tick() {
    for (const std::shared_ptr<Presence>& presence : All()) {
      if (presence->IsSilent()) {
        Dismiss(presence, "has gone silent");
      } else if (!agents::IsCurrent(lake_, presence->agent())) {
        Dismiss(presence, "has lost its token");
      }
      for (const std::shared_ptr<Run>& run : presence->runs()) {
        if (run->IsSilent() || mirror::IsWanted(lake_, run->job().name)) presence->End(*run);
      }
    }
  }

  std::vector<std::shared_ptr<Presence>> All() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<Presence>> all;
    all.reserve(present_.size());
    for (const auto& [name, presence] : present_) all.push_back(presence);
    return all;
  }

  void Close() {
    stop_.request_stop();
    const std::scoped_lock one_arrival(arrival_mutex_);
    const std::scoped_lock lock(mutex_);
    present_.clear();
  }

 private:
  rest::Response Dispatch(const agents::Identity& agent, const rest::Request& request,
                          const Message& message) {
    const std::string& name = request.path[2];
    if (name == "poll")
      return Success(Arrive(agent, message, request.peer)->Poll(message), request);
    const std::shared_ptr<Presence> presence = Find(agent);
    if (name == "start" || name == "leave") {
      if (!presence || presence->instance() != message.Text("instance")) {
        throw Error(Code::kConflict, "the agent {} is not connected", agent.name);
      }
      if (name == "start") return Success(Start(*presence, message.Text("mirror")), request);
      Dismiss(presence, "has left");
      return Success({}, request);
    }
    const Call call = name == "end" ? nullptr : FindCall(name);
    const std::shared_ptr<Run> run = presence ? presence->FindRun(message.Text("run")) : nullptr;
    if (!run || !run->Admit(message.Integer("number"))) {
      return Failure(kRunIsOver, Code::kUnavailable, "the server has ended its lease");
    }
    if (call == nullptr) presence->End(*run);
    return Success(call != nullptr ? call(*run, message) : Message(), request);
  }

  Message Start(Presence& presence, const std::string& mirror) {
    const std::shared_ptr<Run> run = presence.Start(mirror, vendor_, stop_.get_token());
    return {{{"run", run->id()},
             {"epoch", run->lease().epoch()},
             {"moved", run->moved()},
             {"warehouse", lake_.warehouse},
             {"shared", lake_.shared}}};
  }

  std::shared_ptr<Presence> Find(const agents::Identity& agent) {
    const std::scoped_lock lock(mutex_);
    const auto found = present_.find(agent.name);
    return found != present_.end() && found->second->agent() == agent ? found->second : nullptr;
  }

  // An agent that starts again from the same folder takes its own place at once, since it has that
  // folder's lock. Any other waits for the first to go silent.
  std::shared_ptr<Presence> Arrive(const agents::Identity& agent, const Message& poll,
                                   const std::string& peer) {
    const std::string instance = poll.Text("instance");
    if (instance.empty()) throw Error(Code::kInvalid, "a poll needs an instance");
    std::shared_ptr<Presence> presence = Find(agent);
    if (!presence) presence = Admit(agent, instance, peer);
    if (presence->instance() == instance) return presence;
    throw Error(Code::kConflict,
                "another process is connected as the agent {}, and this one stands by for it",
                agent.name);
  }

  std::shared_ptr<Presence> Admit(const agents::Identity& agent, const std::string& instance,
                                  const std::string& peer) {
    const std::scoped_lock one_arrival(arrival_mutex_);
    if (stop_.stop_requested()) throw Error(Code::kUnavailable, "the server is stopping");
    if (std::shared_ptr<Presence> presence = Find(agent)) return presence;
    auto presence = std::make_shared<Presence>(lake_, agent, instance);
    log::Notice(log::PrintableLine(Format("The agent {} has connected from {}", agent.name, peer)));
    const std::scoped_lock lock(mutex_);
    return present_[agent.name] = presence;
  }

  void Dismiss(const std::shared_ptr<Presence>& presence, const char* why) {
    for (const std::shared_ptr<Run>& run : presence->runs()) presence->End(*run);
    const std::scoped_lock lock(mutex_);
    if (std::erase_if(present_, [&](const auto& entry) { return entry.second == presence; }) == 0)
      return;
    log::Notice(Format("The agent {} {}", presence->agent().name, why));
  }

  const catalog::Lake& lake_;
  rest::Vendor vendor_;
  std::stop_source stop_;
  std::mutex arrival_mutex_;  // Taking a lease may wait, and calls must not.
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Presence>> present_;
};

Hub::Hub(const catalog::Lake& lake, const std::string& vend_role)
    : impl_(std::make_unique<Impl>(lake, vend_role)) {}

Hub::~Hub() = default;

std::optional<rest::Response> Hub::Answer(const rest::Request& request) {
  if (request.path.empty() || request.path.front() != "agent") return std::nullopt;
  rest::Response response = impl_->Answer(request);
  response.headers[kReplyHeader] = kProtocol;
  return response;
}

void Hub::Tick() { impl_->Tick(); }

std::map<std::string, std::vector<maintenance::JobTable>> Hub::Tables() {
  std::map<std::string, std::vector<maintenance::JobTable>> by_mirror;
  for (const std::shared_ptr<Presence>& presence : impl_->All()) {
    for (const std::shared_ptr<Run>& run : presence->runs()) {
      const bool by_default = run->estate().ReadTerms()->options.maintenance;
      std::vector<maintenance::JobTable>& tables = by_mirror[run->job().name];
      for (const TableName& name : run->estate().Tables()) tables.push_back({name, by_default});
    }
  }
  return by_mirror;
}

void Hub::Close() { impl_->Close(); }

}  // namespace tarn::agent
