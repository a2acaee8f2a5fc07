#include "agent/client/mirrors.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/log.h"

namespace tarn::agent {
namespace {

constexpr Duration kPause = std::chrono::seconds(1);  // More, for each failure that lasts.
constexpr Duration kLongestPause = std::chrono::seconds(15);
constexpr int kPassingFailures = 2;

}  // namespace

Mirrors::~Mirrors() {
  for (const auto& [name, slot] : slots_) {
    if (slot.runner) slot.runner->Stop();
  }
}

void Mirrors::Reap(Slot& slot) const {
  const bool done = slot.runner->done();
  if (slot.runner->worked()) slot.failures = 0;
  if (!done) return;
  const std::unique_ptr<Runner> runner = std::move(slot.runner);
  if (runner->fault().empty()) return;
  slot.fault = log::Printable(runner->fault());
  slot.failures += runner->gave_up() ? kPassingFailures + 1 : 1;
  const Duration pause = kPause * (slot.failures - kPassingFailures);
  slot.retry_at = site_.clock.Monotonic() +
                  (runner->gave_up() ? kLongestPause : std::min(pause, kLongestPause));
}

void Mirrors::Follow(const Message& reply, const std::set<std::string>& closing) {
  const Json& mirrors = reply.At("mirrors");
  // A mirror must start again to take a smaller share, so shares halve, and seldom.
  const int64_t share_bytes =
      site_.memory.limit_bytes() / static_cast<int64_t>(std::bit_ceil(mirrors.size()));
  for (auto& [name, slot] : slots_) {
    if (!slot.runner) continue;
    if (std::ranges::count(reply.At("ended"), Json(slot.runner->run_id())) > 0) {
      slot.runner->Break("the server has ended its lease");
    }
    if (!mirrors.contains(name) || closing.contains(slot.log_name) ||
        slot.runner->memory_bytes() > share_bytes) {
      slot.runner->Stop();
    }
    Reap(slot);
  }
  const size_t gone = std::erase_if(slots_, [&](const auto& entry) {
    return !entry.second.runner && !mirrors.contains(entry.first);
  });
  for (const auto& [name, mirror] : mirrors.items()) {
    Slot& slot = slots_[name];
    if (slot.runner) continue;
    if (const std::string revision = json::TextAt(mirror, "revision"); revision != slot.revision) {
      slot = {.log_name = json::TextAt(mirror, "log_name"), .revision = revision};
    }
    if (closing.contains(slot.log_name) || site_.clock.Monotonic() < slot.retry_at) continue;
    slot.runner = std::make_unique<Runner>(site_, name, slot.log_name, share_bytes);
  }
  if (std::exchange(swept_, true) && gone == 0) return;
  std::set<std::string> log_names;
  for (const auto& [name, slot] : slots_) log_names.insert(slot.log_name);
  site_.folder.KeepOnly(log_names);
}

bool Mirrors::Reads(const std::string& log_name) const {
  return std::ranges::any_of(slots_, [&](const auto& entry) {
    return entry.second.runner && entry.second.log_name == log_name;
  });
}

void Mirrors::Break(const std::string& fault) {
  for (const auto& [name, slot] : slots_) {
    if (slot.runner) slot.runner->Break(fault);
  }
}

void Mirrors::Forgive() {
  for (auto& [name, slot] : slots_) {
    slot.failures = 0;
    slot.retry_at = {};
  }
}

std::vector<std::string> Mirrors::run_ids() const {
  std::vector<std::string> ids;
  for (const auto& [name, slot] : slots_) {
    if (std::string id = slot.runner ? slot.runner->run_id() : ""; !id.empty())
      ids.push_back(std::move(id));
  }
  return ids;
}

std::map<std::string, std::string> Mirrors::faults() const {
  std::map<std::string, std::string> faults;
  for (const auto& [name, slot] : slots_) {
    if (slot.failures > kPassingFailures) faults[name] = slot.fault;
  }
  return faults;
}

}  // namespace tarn::agent
