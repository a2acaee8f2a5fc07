#include "dynamic/scheduler.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "dynamic/status.h"
#include "maintenance/turns.h"

namespace tarn::dynamic {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 25ms;
constexpr Duration kGlance = 500ms;  // Between looks at the definitions, or for a free lock.
constexpr Duration kTidyInterval = 1min;
constexpr Duration kMaxMargin = 1min;
constexpr Duration kLongestRetry = 5s;  // Unless the target lag is longer.
constexpr int kAtOnce = 3;              // Each may take a quarter of the memory.

std::vector<Entry> ListAndTend(const catalog::Lake& lake, maintenance::Autopilot& autopilot) {
  std::vector<Entry> entries = List(lake);
  std::vector<maintenance::JobTable> tables;
  tables.reserve(entries.size());
  for (const Entry& entry : entries) tables.push_back({entry.definition.table});
  autopilot.SetTables(maintenance::kDynamicKind, std::move(tables));
  return entries;
}

// Returns what went wrong, if anything did.
std::string Try(const Refresher& refresher, const Entry& entry) {
  if (!entry.table) return Format("cannot refresh {}: {}", entry.label(), entry.trouble);
  try {
    refresher.Run(entry.definition.table, Refresher::Cause::kSchedule);
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

class Schedule {
 public:
  Schedule(const catalog::Lake& lake, const Refresher& refresher, maintenance::Autopilot& autopilot,
           const std::stop_token& stop)
      : lake_(lake),
        clock_(lake.env.clock),
        refresher_(refresher),
        autopilot_(autopilot),
        stop_(stop) {}

  void Run() {
    for (Duration looked = -kGlance; !stop_.stop_requested(); clock_.Sleep(kTick, stop_)) {
      if (clock_.Monotonic() - looked >= kGlance) {
        Look();
        looked = clock_.Monotonic();
      }
      Reap();
      StartDue();
    }
  }

 private:
  struct Slot {
    Entry entry;
    bool listed = false;
    Duration due{};
    Duration started{};
    Duration retry{};
    std::string trouble;
    std::future<std::string> run;

    Duration lag() const { return entry.definition.target_lag.value_or(kMaxMargin); }
  };

  void Look() {
    try {
      if (clock_.Monotonic() >= next_tidy_) {
        next_tidy_ = clock_.Monotonic() + kTidyInterval;
        Tidy(lake_);
      }
      std::vector<Entry> entries = ListAndTend(lake_, autopilot_);
      for (auto& [id, slot] : slots_) slot.listed = false;
      for (Entry& entry : entries) {
        Slot& slot = slots_[entry.id];
        if (Encode(slot.entry.definition) != Encode(entry.definition)) slot.due = {};
        slot.listed = entry.definition.target_lag && !entry.definition.suspended;
        slot.entry = std::move(entry);
      }
      std::erase_if(slots_,
                    [](const auto& one) { return !one.second.listed && !one.second.run.valid(); });
    } catch (const Error& error) {
      if (!stop_.stop_requested()) {
        log::Warning(Format("cannot list the dynamic tables: {}", error.what()));
      }
    }
  }

  // A change that comes just after one refresh began is seen when the next has ended.
  void Reap() {
    for (auto& [id, slot] : slots_) {
      if (!slot.run.valid() || slot.run.wait_for(0s) != std::future_status::ready) continue;
      const std::string trouble = slot.run.get();
      --running_;
      const Duration now = clock_.Monotonic();
      const Duration lag = slot.lag();
      slot.due =
          slot.started + lag - std::max(2 * (now - slot.started), std::min(lag / 2, kMaxMargin));
      slot.retry = trouble.empty()
                       ? Duration()
                       : std::clamp(2 * slot.retry, kGlance, std::max(lag, kLongestRetry));
      if (!trouble.empty()) slot.due = now + slot.retry;
      if (!trouble.empty() && trouble != slot.trouble && !stop_.stop_requested()) {
        log::Warning(trouble);
      }
      slot.trouble = trouble;
    }
  }

  void StartDue() {
    for (; running_ < kAtOnce; ++running_) {
      Slot* next = nullptr;
      for (auto& [id, slot] : slots_) {
        if (!slot.listed || slot.run.valid() || slot.due > clock_.Monotonic()) continue;
        if (next == nullptr || slot.started + slot.lag() < next->started + next->lag())
          next = &slot;
      }
      if (next == nullptr) return;
      next->started = clock_.Monotonic();
      next->run = std::async(std::launch::async, Try, std::cref(refresher_), next->entry);
    }
  }

  const catalog::Lake& lake_;
  Clock& clock_;
  const Refresher& refresher_;
  maintenance::Autopilot& autopilot_;
  const std::stop_token& stop_;
  Duration next_tidy_{};
  int running_ = 0;
  std::map<std::string, Slot> slots_;  // By id.
};

}  // namespace

void RunSchedule(const catalog::Lake& lake, const Refresher& refresher,
                 maintenance::Autopilot& autopilot, const std::stop_token& stop) {
  // A look at the status holds the lock for a moment.
  for (int tries = 1; !stop.stop_requested(); ++tries, lake.env.clock.Sleep(kGlance, stop)) {
    if (const auto lock = lake.state.upkeep().TryLock(kRunnerLock)) {
      return Schedule(lake, refresher, autopilot, stop).Run();
    }
    if (tries == 3)
      log::Notice("Another process refreshes the dynamic tables, so this one stands by.");
  }
}

bool RunOnce(const catalog::Lake& lake, const Refresher& refresher,
             maintenance::Autopilot& autopilot, const std::stop_token& stop) {
  Tidy(lake);
  bool well = true;
  for (const Entry& entry : ListAndTend(lake, autopilot)) {
    if (entry.table && !entry.definition.target_lag) continue;
    const std::string trouble = Try(refresher, entry);
    if (trouble.empty()) continue;
    log::Failure(trouble);
    if (stop.stop_requested()) return false;
    well = false;
  }
  return well;
}

}  // namespace tarn::dynamic
