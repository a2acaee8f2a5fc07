#include "mirror/history.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Instant kFriday = std::chrono::sys_days(2026y / 12 / 25);

iceberg::Metadata TableCommittedAt(Instant time) {
  const iceberg::SnapshotId id{1};
  iceberg::Metadata table;
  table.snapshots.push_back(std::make_shared<iceberg::Snapshot>(
      iceberg::Snapshot{.id = id, .timestamp_ms = time.time_since_epoch() / 1ms}));
  table.refs["main"] = {id};
  return table;
}

TEST(History, BoundariesAreInUtcAndWeeksStartOnMonday) {
  const History history = ParseHistory("Hourly 48h, daily 35d,weekly 90d");
  EXPECT_THAT(DueBoundaries(history, kFriday, kFriday + 59min), ElementsAre());
  EXPECT_THAT(DueBoundaries(history, kFriday - 1s, kFriday + 1s), ElementsAre(kFriday));
  EXPECT_THAT(DueBoundaries(history, kFriday - 200h, kFriday + 150min),
              ElementsAre(kFriday + 2h, kFriday, kFriday - 96h));
  EXPECT_THAT(ParseHistory("none"), testing::IsEmpty());
}

TEST(History, ATagLastsFromItsBoundaryHoweverOldItsSnapshot) {
  const History history = ParseHistory("every 90s 1h, daily 7d");
  iceberg::Metadata table = TableCommittedAt(kFriday - 1000h);
  const auto tag = [&](Instant boundary) {
    const iceberg::PutRef put = TagAt(history, boundary, table);
    return std::pair(put.name, (*put.max_ref_age_ms * 1ms) - (boundary - kFriday) - 1000h);
  };
  EXPECT_THAT(tag(kFriday), testing::Pair("tarn-2026-12-25", 168h));
  table.properties["history.expire.max-snapshot-age-ms"] = std::to_string(500h / 1ms);
  EXPECT_THAT(tag(kFriday), testing::Pair("tarn-2026-12-25", 500h));
  EXPECT_THAT(tag(kFriday + 90s), testing::Pair("tarn-2026-12-25T00-01-30", 1h));
}

TEST(History, NonsenseIsRefused) {
  for (const char* text : {"", "daily", "daily 1h", "yearly 9d", "every 1s", "every 5ms 1s",
                           "every 1s 1d", "daily 7d,", "weekly 99999d"}) {
    EXPECT_THAT([&] { ParseHistory(text); }, tarn::test::ThrowsError(Code::kInvalid)) << text;
  }
}

}  // namespace
}  // namespace tarn::mirror
