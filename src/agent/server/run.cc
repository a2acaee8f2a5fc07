#include "agent/server/run.h"

#include <utility>

#include "base/error.h"
#include "catalog/catalog.h"
#include "mirror/handover.h"
#include "mirror/journal.h"
#include "mirror/stored_mirror.h"

namespace tarn::agent {
namespace {

constexpr size_t kNumbersKept = 4096;

}  // namespace

Run::Run(const catalog::Lake& lake, rest::Vendor& vendor, mirror::agents::Identity agent,
         const std::string& mirror, const std::string& instance, const std::stop_token& stop)
    : lake_(lake),
      vendor_(vendor),
      agent_(std::move(agent)),
      job_(mirror::JobKeyOf(mirror)),
      id_(lake.env.random.Uuid()),
      instance_(instance),
      estate_(lake, mirror, stop) {
  const auto need_own = [&] {
    const std::optional<state::Job> job = lake.state.FindJob(job_);
    if (job && mirror::AgentOf(*job) == agent_.name) return;
    throw Error(Code::kDenied, "the agent {} has no mirror {}", agent_.name, mirror);
  };
  need_own();
  if (!mirror::IsWanted(lake, mirror)) volunteer_ = mirror::Volunteer(lake, mirror);
  if (!volunteer_) throw Error(Code::kConflict, "mirror {} is busy for the moment", mirror);
  lease_ = lake.state.Acquire(job_);
  need_own();  // Another mirror may have taken the name meanwhile.
  moved_ = lake.state.Read(job_, kRunnerKey)[kRunnerKey] != instance;

  ReservePlaces();
  Touch();
}

void Run::ReservePlaces() {
  for (const auto& [key, folder] : lake_.state.Read(job_, kPlacePrefix)) {
    const TableName name =
        ToTableName(json::ParseOrNull(key.substr(std::string_view(kPlacePrefix).size())));
    if (const auto table = lake_.catalog.Load(name); table && estate_.Owns(*table)) {
      lease_->Write({{key, std::nullopt}});
    } else {
      estate_.Reserve(name, folder);
    }
  }
}

// Only now is it sure that the agent has heard that it moved, and has dropped its old spool.
void Run::Write(std::map<std::string, std::optional<std::string>> entries) {
  Check();
  if (moved_) entries[kRunnerKey] = instance_;
  lease_->Write(entries);
}

bool Run::Admit(int64_t number) {
  const std::scoped_lock lock(mutex_);
  if (ended_ || number <= forgotten_ || !numbers_.insert(number).second) return false;
  if (numbers_.size() > kNumbersKept) forgotten_ = numbers_.extract(numbers_.begin()).value();
  Touch();
  return true;
}

void Run::Check() {
  if (!mirror::agents::IsCurrent(lake_, agent_)) {
    throw Error(Code::kDenied, "the token of the agent {} was revoked", agent_.name);
  }
  if (ended_) throw Error(Code::kConflict, "the agent's lease on mirror {} has ended", job_.name);
  lease_->Check();
}

}  // namespace tarn::agent
