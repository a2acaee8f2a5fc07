#include "maintenance/tender.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "catalog/catalog.h"
#include "maintenance/files.h"
#include "maintenance/turns.h"

namespace tarn::maintenance {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kCommitsPerSurvey = 10;
constexpr Duration kSurveyInterval = 1min;  // For a table with fewer commits.
constexpr Duration kSettledAfter = 10min;
constexpr Duration kExpiryCheckInterval = 1s;
constexpr Duration kLongestExpiryWait = 5min;
constexpr Duration kFirstRetry = 2s;
constexpr Duration kLongestRetry = 10min;

bool ChangesRows(const iceberg::Snapshot& snapshot) { return snapshot.operation != "replace"; }

int64_t CountCommitsSince(const iceberg::Metadata& table, int64_t time_ms) {
  return std::ranges::count_if(table.snapshots, [time_ms](const auto& snapshot) {
    return snapshot->timestamp_ms > time_ms && ChangesRows(*snapshot);
  });
}

}  // namespace

void Tender::Try(const Work& work, Retry& retry, const std::function<void()>& step) {
  Clock& clock = work.env().clock;
  if (clock.Monotonic() < retry.not_before) return;
  try {
    step();
    retry = {};
  } catch (const std::exception& failure) {
    if (work.stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    const Duration wait =
        std::min(kFirstRetry * (1 << std::min(retry.failures++, 16)), kLongestRetry);
    retry.not_before = clock.Monotonic() + wait;
    const auto* error = dynamic_cast<const Error*>(&failure);
    // Writers come first, so losing to one is no news unless it goes on.
    if (error == nullptr || error->code() != Code::kConflict || retry.failures > 3) {
      log::Warning(Format("cannot maintain {}: {} (trying again in {})",
                          iceberg::ToString(work.table), failure.what(), FormatDuration(wait)));
    }
  }
}

void Tender::Visit(const Work& work, bool by_default, bool at_once) {
  const bool had_more = std::exchange(more_, false);
  iceberg::MetadataPtr table;
  Try(work, load_retry_, [&] { table = work.lake.catalog.Load(work.table); });
  if (!table || !WantsMaintenance(*table).value_or(by_default)) return;
  if (UpkeepKey(*table) != key_) {
    *this = {};
    key_ = UpkeepKey(*table);
  }
  Try(work, rewrite_retry_, [&] { Rewrite(work, *table, at_once || had_more); });
  Try(work, expiry_retry_, [&] { Expire(work, at_once); });
}

void Tender::Rewrite(const Work& work, const iceberg::Metadata& table, bool at_once) {
  Clock& clock = work.env().clock;
  const int64_t quiet_since_ms =
      iceberg::NowMs(clock) -
      std::chrono::duration_cast<std::chrono::milliseconds>(kSettledAfter).count();
  const Pace pace = CountCommitsSince(table, quiet_since_ms) > 0 ? Pace::kBusy : Pace::kSettled;
  const bool changed = table.current_snapshot_id() != surveyed_head_;
  const bool due = at_once || !surveyed_at_ || (pace == Pace::kSettled && surveyed_pace_ != pace) ||
                   (changed && (clock.Monotonic() - *surveyed_at_ >= kSurveyInterval ||
                                CountCommitsSince(table, surveyed_ms_) >= kCommitsPerSurvey));
  const Hold claim = due ? TryToClaim(work.lake, table) : nullptr;
  if (!claim) return;
  surveyed_at_.reset();
  more_ = Steps(work).Rewrite(pace, census_);
  surveyed_head_ = table.current_snapshot_id();
  surveyed_ms_ = table.last_updated_ms;
  surveyed_at_ = clock.Monotonic();
  surveyed_pace_ = pace;
}

// Each expiry is a commit and a walk of the table, so it waits for a share of the snapshots, or of
// the retention.
void Tender::Expire(const Work& work, bool at_once) {
  Clock& clock = work.env().clock;
  const Duration start = clock.Monotonic();
  if (!at_once && expiry_checked_at_ && start - *expiry_checked_at_ < kExpiryCheckInterval) return;
  expiry_checked_at_ = start;
  const iceberg::MetadataPtr table = work.Load();
  if (!MayDeleteFiles(*table)) return;

  const Instant now = clock.Now();
  ExpiryOptions options = AutomaticExpiry(*table, HasShortHistory(work.lake, *table), now);
  const int64_t batch = options.at_most.value_or(500) / 10;
  if (options.at_most) *options.at_most -= batch;
  const Duration wait = options.older_than
                            ? std::min((now - *options.older_than) / 4, kLongestExpiryWait)
                            : kLongestExpiryWait;
  const int64_t count = std::ssize(ChooseExpired(work.lake, *table, options));
  const Duration waited = expired_at_ ? start - *expired_at_ : Duration::max();
  // Old metadata files pile up even where no snapshot expires.
  const bool due = count >= batch || (count > 0 && (at_once || waited >= wait)) ||
                   (table->file != expired_file_ && waited >= kLongestExpiryWait);
  if (!due) return;
  Steps steps(work);
  steps.Expire(options);
  expired_at_ = clock.Monotonic();
  expired_file_ = work.Load()->file;
  steps.RemoveOrphans(*table);
}

}  // namespace tarn::maintenance
