#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "agent/server/estate.h"
#include "agent/wire.h"
#include "base/error.h"
#include "mirror/agents/registry.h"
#include "rest/vendor.h"
#include "state/upkeep.h"

namespace tarn::agent {

// Entries of a mirror's job that the server keeps for itself.
inline constexpr const char* kPlacePrefix = "server/place/";  // Then a table's name, as JSON.
inline constexpr const char* kRunnerKey = "server/runner";

// Things that an agent holds open on the server, by number. Safe from any thread.
template <typename Thing>
class Handles {
 public:
  explicit Handles(const char* noun) : noun_(noun) {}

  int64_t Add(std::shared_ptr<Thing> thing, size_t limit) {
    const std::scoped_lock lock(mutex_);
    if (things_.size() >= limit) {
      throw Error(Code::kUnavailable, "an agent's mirror may have {} {} at once", limit, noun_);
    }
    things_[++last_] = std::move(thing);
    return last_;
  }

  std::shared_ptr<Thing> Take(int64_t number) {  // Null if there is none.
    const std::scoped_lock lock(mutex_);
    auto found = things_.extract(number);
    return found ? std::move(found.mapped()) : nullptr;
  }

 private:
  const char* noun_;
  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<Thing>> things_;
  int64_t last_ = 0;
};

// The server's side of one lease that an agent has on a mirror. Each call keeps it alive, so the
// next lease can be had only when no call of this one can take effect any more. Safe from any
// thread.
class Run {
 public:
  // `instance` names the agent's folder. Code::kDenied unless the mirror is that agent's, and
  // Code::kConflict if it is busy.
  Run(const catalog::Lake& lake, rest::Vendor& vendor, mirror::agents::Identity agent,
      const std::string& mirror, const std::string& instance, const std::stop_token& stop);

  const catalog::Lake& lake() const { return lake_; }
  rest::Vendor& vendor() const { return vendor_; }
  const std::string& id() const { return id_; }
  const std::string& agent() const { return agent_.name; }
  const state::JobKey& job() const { return job_; }
  bool moved() const { return moved_; }  // Its last runner had another folder.
  state::Lease& lease() { return *lease_; }
  Estate& estate() { return estate_; }
  Handles<state::Hold>& holds() { return holds_; }
  Handles<storage::Upload>& uploads() { return uploads_; }

  // False if a call of this number may have come before, as when a proxy repeats one.
  [[nodiscard]] bool Admit(int64_t number);
  void Check();  // Throws unless the lease and the agent's token are still good.
  void Write(std::map<std::string, std::optional<std::string>> entries);  // For the agent.
  void End() { ended_ = true; }

  void Touch() { touched_ = lake_.env.clock.Monotonic(); }
  bool IsSilent() const { return lake_.env.clock.Monotonic() - touched_.load() > kSilence; }

 private:
  void ReservePlaces();

  const catalog::Lake& lake_;
  rest::Vendor& vendor_;
  const mirror::agents::Identity agent_;
  const state::JobKey job_;
  const std::string id_;
  const std::string instance_;
  std::unique_ptr<state::Hold> volunteer_;
  std::unique_ptr<state::Lease> lease_;
  bool moved_ = false;
  Estate estate_;
  Handles<state::Hold> holds_{"locks and pins"};
  Handles<storage::Upload> uploads_{"uploads"};
  std::atomic<bool> ended_ = false;
  std::atomic<Duration> touched_;
  std::mutex mutex_;
  int64_t forgotten_ = 0;  // Numbers up to this one count as seen.
  std::set<int64_t> numbers_;
};

}  // namespace tarn::agent
