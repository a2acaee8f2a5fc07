#include "cli/serve/mirrors.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "mirror/handover.h"
#include "mirror/journal.h"
#include "mirror/stored_mirror.h"

namespace tarn::cli {
namespace {

constexpr Duration kRetryPause = std::chrono::seconds(15);

}  // namespace

ServedMirrors::~ServedMirrors() {
  for (auto& [name, slot] : slots_) slot.stop.request_stop();
}

void ServedMirrors::Tick() {
  std::vector<state::Job> jobs = lake_.state.ListJobs(mirror::JobKeyOf("").kind);
  std::erase_if(jobs, [](const state::Job& job) { return !mirror::AgentOf(job).empty(); });
  // A mirror must start again to take a smaller share, so shares halve, and seldom.
  const auto shares = static_cast<int64_t>(std::bit_ceil(std::max<size_t>(jobs.size(), 2)));
  const int64_t share_bytes = lake_.env.memory.limit_bytes() / 2 / shares;
  for (auto& [name, slot] : slots_) Reap(name, slot);
  std::erase_if(slots_, [&](const auto& entry) {
    return !entry.second.run.valid() && std::ranges::none_of(jobs, [&](const state::Job& job) {
      return job.key.name == entry.first;
    });
  });
  for (const state::Job& job : jobs) {
    Slot& slot = slots_[job.key.name];
    // Another server would take the look for a request, so only the runner, or the next, looks.
    const auto wanted = [&] { return mirror::IsWanted(lake_, job.key.name); };
    if (slot.run.valid()) {
      if (wanted() || slot.memory_bytes > share_bytes) slot.stop.request_stop();
      continue;
    }
    std::string text = job.definition + job.secret;
    const bool resting = text == slot.tried && lake_.env.clock.Monotonic() < slot.retry_at;
    if (resting || lake_.state.IsRunning(job.key) || wanted()) continue;
    slot = {.memory_bytes = share_bytes, .tried = std::move(text)};
    Start(job.key.name, slot);
  }
}

void ServedMirrors::Start(const std::string& name, Slot& slot) {
  std::unique_ptr<state::Hold> hold = mirror::Volunteer(lake_, name);
  if (!hold) return;
  const mirror::RunOptions options{.stop = slot.stop.get_token(),
                                   .memory_bytes = slot.memory_bytes};
  slot.run =
      std::async(std::launch::async, [this, name, options, hold = std::move(hold)]() mutable {
        host_.RunMirror(name, options);
        hold.reset();
      });
}

void ServedMirrors::Reap(const std::string& name, Slot& slot) {
  if (!slot.run.valid() || slot.run.wait_for(Duration()) != std::future_status::ready) return;
  slot.run.get();
  host_.autopilot().SetTables(name, {});
  if (!slot.stop.stop_requested()) slot.retry_at = lake_.env.clock.Monotonic() + kRetryPause;
}

}  // namespace tarn::cli
