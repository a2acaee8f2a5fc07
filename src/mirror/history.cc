#include "mirror/history.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::milliseconds;

constexpr int64_t kMaxTags = 2000;  // Each adds to every metadata file.
constexpr Duration kLongestKeep = days(36'500);
// The epoch was a Thursday, and weeks start on Mondays.
constexpr Instant kFirstBoundary{days(4)};

// Takes the first word off `text`.
std::string_view TakeWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = Trim(text.substr(word.size()));
  return word;
}

HistoryTier ParseTier(std::string_view text) {
  const std::map<std::string_view, Duration> periods = {
      {"hourly", 1h}, {"daily", days(1)}, {"weekly", days(7)}};
  const std::string_view word = TakeWord(text);
  if ((word != "every" && !periods.contains(word)) || text.empty()) {
    throw Error(Code::kInvalid,
                "it must be none, or items such as 'hourly 48h, daily 35d', 'weekly 90d' or "
                "'every 10m 2h'");
  }
  const Duration period = word == "every" ? ParseDuration(TakeWord(text)) : periods.at(word);
  const Duration keep = ParseDuration(text);
  if (period < 1s || period % 1s != 0s || keep < period || keep > kLongestKeep) {
    throw Error(
        Code::kInvalid,
        "a period must be whole seconds, and its tags be kept from one period to 100 years");
  }
  return {period, keep};
}

Instant LastBoundary(Duration period, Instant time) {
  return time - ((time - kFirstBoundary) % period);
}

std::string NameOf(Instant boundary) {
  const auto day = std::chrono::floor<days>(boundary);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss time(boundary - day);
  std::string name = Format("tarn-{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                            static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (boundary != day) name += Format("T{:02}-{:02}", time.hours().count(), time.minutes().count());
  if (time.seconds() != 0s) name += Format("-{:02}", time.seconds().count());
  return name;
}

}  // namespace

History ParseHistory(std::string_view text) {
  const std::string lower = ToLower(Trim(text));
  History history;
  if (lower == "none" || lower == "off") return history;
  int64_t tags = 0;
  for (const auto item : std::views::split(lower, ',')) {
    history.push_back(ParseTier(Trim(std::string_view(item.begin(), item.end()))));
    tags += history.back().keep / history.back().period;
  }
  if (history.empty()) ParseTier("");
  if (tags > kMaxTags) {
    throw Error(Code::kInvalid, "it would keep {} tags, and at most {} are allowed", tags,
                kMaxTags);
  }
  return history;
}

std::vector<Instant> DueBoundaries(const History& history, Instant since, Instant now) {
  std::vector<Instant> due;
  for (const HistoryTier& tier : history) {
    const Instant boundary = LastBoundary(tier.period, now);
    if (boundary > since && std::ranges::count(due, boundary) == 0) due.push_back(boundary);
  }
  return due;
}

iceberg::PutRef TagAt(const History& history, Instant boundary, const iceberg::Metadata& table) {
  const auto in_ms = [](Duration time) { return std::chrono::floor<milliseconds>(time).count(); };
  const Duration coarsest = std::ranges::max(history, {}, &HistoryTier::period).period;
  const int64_t asked_ms =
      std::min(table.IntProperty("history.expire.max-snapshot-age-ms", 0), in_ms(kLongestKeep));
  int64_t keep_ms = 0;
  for (const HistoryTier& tier : history) {
    if (LastBoundary(tier.period, boundary) != boundary) continue;
    keep_ms = std::max({keep_ms, in_ms(tier.keep), tier.period == coarsest ? asked_ms : 0});
  }
  // A ref's age is its snapshot's, which in an idle table is much older than the boundary.
  const iceberg::Snapshot& head = *table.current_snapshot();
  const int64_t age_ms =
      std::max<int64_t>(in_ms(boundary.time_since_epoch()) - head.timestamp_ms, 0);
  return {.name = NameOf(boundary),
          .tag = true,
          .snapshot_id = head.id,
          .if_not_exists = true,
          .max_ref_age_ms = age_ms + keep_ms};
}

}  // namespace tarn::mirror
