#include "base/error.h"
#include "mirror/journal.h"
#include "mirror/mirror.h"
#include "mirror/stored_mirror.h"

namespace tarn::mirror {
namespace {

constexpr Duration kPollInterval = std::chrono::milliseconds(50);

// Waits for as long as it lives.
class WaitingRequest {
 public:
  WaitingRequest(const catalog::Lake& lake, const std::string& name)
      : state_(lake.state), key_(JobKeyOf(name)), token_(lake.env.random.Uuid()) {}
  WaitingRequest(const WaitingRequest&) = delete;
  WaitingRequest& operator=(const WaitingRequest&) = delete;
  ~WaitingRequest() {
    try {
      if (const std::optional<int64_t> id = Find()) state_.RemoveRequest(key_, *id);
    } catch (const Error&) {
      return;  // A runner will answer it for nobody.
    }
  }

  // A later answer may have taken this one's place, and then it asks again.
  std::optional<Verification> TakeAnswer() {
    if (Find()) return std::nullopt;
    for (const auto& [key, value] : state_.Read(key_, kVerificationKey)) {
      auto answer = Decode<Verification>(value);
      if (answer.tokens.contains(token_)) return answer;
    }
    state_.AddRequest(key_, Encode(RunnerRequest{.verification = token_}));
    return std::nullopt;
  }

 private:
  std::optional<int64_t> Find() const {
    for (const auto& [id, text] : state_.ListRequests(key_)) {
      if (Decode<RunnerRequest>(text).verification == token_) return id;
    }
    return std::nullopt;
  }

  state::State& state_;
  const state::JobKey key_;
  const std::string token_;
};

}  // namespace

std::vector<Verdict> Verify(const catalog::Lake& lake, const std::string& name,
                            const std::stop_token& stop) {
  const state::JobKey key = JobKeyOf(name);
  const bool of_agent = !AgentOf(LoadJob(lake, name)).empty();
  if (!of_agent && lake.state.Read(key, kWatermarkKey).empty() && !lake.state.IsRunning(key)) {
    throw Error(Code::kInvalid, "mirror {} has not run yet; start it with `tarn run`", name);
  }
  WaitingRequest request(lake, name);
  while (!stop.stop_requested()) {
    if (std::optional<Verification> answer = request.TakeAnswer()) {
      if (answer->error.empty()) return std::move(answer->tables);
      throw Error(Code::kUnavailable, "cannot verify mirror {}: {}", name, answer->error);
    }
    if (of_agent || lake.state.IsRunning(key)) {
      const Status status = ReadStatus(lake, name);
      if (status.state == "retrying" || (of_agent && !status.error.empty())) {
        throw Error(Code::kUnavailable, "cannot verify mirror {}, which is failing: {}", name,
                    status.error);
      }
      lake.env.clock.Sleep(kPollInterval, stop);
      continue;
    }
    try {
      Run(lake, name,
          {.once = true,
           .verifying = true,
           .stop = stop,
           .memory_bytes = lake.env.memory.limit_bytes() / 2});
    } catch (const Error& error) {
      if (error.code() != Code::kConflict || !lake.state.IsRunning(key)) throw;
    }
  }
  throw Error(Code::kCancelled, "the statement was cancelled");
}

}  // namespace tarn::mirror
