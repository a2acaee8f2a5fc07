#include "console/history.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "console/limits.h"

namespace tarn::console {
namespace {

using json::Json;

// A runner that works reports at least twice in this time.
constexpr Duration kSilence = std::chrono::seconds(10);
constexpr Duration kRateSpan = std::chrono::seconds(6);

double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

template <typename Item>
void Push(std::deque<Item>& items, const Item& item) {
  items.push_back(item);
  if (items.size() > kMaxSamples) items.pop_front();
}

Json OrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }

}  // namespace

void History::Track::Add(Instant time, const mirror::Status& status) {
  if (reports.empty() || status.updated != reports.back().updated) {
    if (std::exchange(started, status.started) != status.started ||
        (!reports.empty() && status.updated < reports.back().updated)) {
      reports.clear();
    }
    Push(reports, {status.updated, status.changes});
    while (reports.size() > 1 && status.updated - reports[1].updated >= kRateSpan) {
      reports.pop_front();
    }
    const auto& [since, before] = reports.front();
    rate.reset();
    if (since < status.updated) {
      rate = static_cast<double>(status.changes - before) / Seconds(status.updated - since);
    }
    noticed = time;
  } else if (time - noticed >= kSilence) {
    rate = 0;
  }
  Push(readings, {status.lag ? std::optional(Seconds(*status.lag)) : std::nullopt, rate});
}

void History::Add(Instant time, const std::vector<mirror::Status>& mirrors) {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Track> earlier = std::exchange(tracks_, {});
  for (const mirror::Status& status : mirrors) {
    (tracks_[status.name] = std::move(earlier[status.name])).Add(time, status);
  }
  Push(times_, time);
}

Json History::Read(const std::string& mirror) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Reading> totals;  // The newest first.
  for (const auto& [name, track] : tracks_) {
    if (!mirror.empty() && name != mirror) continue;
    totals.resize(std::max(totals.size(), track.readings.size()));
    auto total = totals.begin();
    for (auto each = track.readings.rbegin(); each != track.readings.rend(); ++each, ++total) {
      total->lag = std::max(total->lag, each->lag);
      if (each->rate) total->rate = total->rate.value_or(0) + *each->rate;
    }
  }
  Json reply = {{"time", Json::array()}, {"lag", Json::array()}, {"rate", Json::array()}};
  for (size_t age = totals.size(); age > 0; --age) {
    reply["time"].push_back(Seconds(times_[times_.size() - age].time_since_epoch()));
    reply["lag"].push_back(OrNull(totals[age - 1].lag));
    reply["rate"].push_back(OrNull(totals[age - 1].rate));
  }
  return reply;
}

}  // namespace tarn::console
