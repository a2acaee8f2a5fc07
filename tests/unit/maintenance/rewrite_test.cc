#include <tuple>

#include "maintenance/expiry.h"
#include "maintenance/maintain.h"
#include "maintenance/rows_fixture.h"
#include "maintenance/survey.h"

namespace tarn::maintenance::test {
namespace {

using tarn::test::ThrowsError;

// A rewrite of 3,000 rows in three files, which stops just before its commit.
class Racing : public testing::TestWithParam<std::tuple<int, int>> {
 protected:
  Racing() {
    for (const int64_t first : {0, 1000, 2000}) table_.Insert(lake_, first, 1000);
    table_.Delete(lake_, [](int64_t id) { return id % 10 == 1 || (id > 1100 && id < 1900); });
  }

  Tally RewriteAround(const std::function<void()>& meanwhile,
                      std::map<std::string, std::string> options = {}) {
    options.emplace("target-file-size-bytes", "4000");
    const Work work{.lake = lake_, .table = kName, .preview = [&](const auto&, const auto&) {
                      meanwhile();
                      expected_ = table_.Read();
                    }};
    return RewriteDataFiles(work, table_.Rewrite(std::get<1>(GetParam()), options));
  }

  IdTable table_{std::get<0>(GetParam())};
  const catalog::Lake& lake_ = table_.lake;
  Ids expected_;
};

TEST_P(Racing, M7RowsDeletedMeanwhileStayDeletedWithNoHistoryLeft) {
  const Tally tally = RewriteAround([&] {
    table_.Delete(lake_, [](int64_t id) { return id % 7 == 2; });
    table_.Insert(lake_, 3000, 10);
    table_.Delete(lake_, [](int64_t id) { return id >= 2990 && id < 3005; });
    table_.DeleteByValue(4);
    ExpireSnapshots(lake_, kName, {.older_than = Instant::max()});
  });
  EXPECT_EQ(tally.removed.files, 3);
  EXPECT_GT(tally.added.files, 1);
  EXPECT_FALSE(expected_.contains(2));
  EXPECT_EQ(table_.Read(), expected_);

  RewriteAround([] {});
  EXPECT_EQ(table_.Read(), expected_);
  EXPECT_THAT(Survey({lake_, kName}).inventory.deletes(), testing::IsEmpty());
}

TEST_P(Racing, M7WhatCannotBeCarriedOverIsAConflict) {
  const auto refused = [&](const std::string& cause, const std::function<void()>& meanwhile,
                           const std::map<std::string, std::string>& options = {}) {
    EXPECT_THAT([&] { RewriteAround(meanwhile, options); }, ThrowsError(Code::kConflict, cause));
    EXPECT_EQ(table_.Read(), expected_);
  };
  const iceberg::SnapshotId before_deletes = *table_.Load()->current_snapshot()->parent_id;
  refused("come back", [&] { table_.Alter(iceberg::SetCurrentSnapshot{before_deletes}); });
  refused("would not fit", [&] { table_.DeleteByValue(4); },
          {{"use-starting-sequence-number", "false"}});
  refused("no longer has the deletes",
          [&] { table_.Alter(iceberg::SetCurrentSnapshot{before_deletes}); });
  refused("no longer has the file", [&] { RewriteDataFiles({lake_, kName}, table_.Rewrite(0)); });
}

TEST_P(Racing, M8ADeleteThatReadTheOldFilesFails) {
  const auto doomed = [](int64_t id) { return id == 2; };
  EXPECT_THAT([&] { table_.Delete(lake_, doomed, [&] { RewriteAround([] {}); }); },
              ThrowsError(Code::kConflict));
  EXPECT_EQ(table_.Read(), expected_);
}

INSTANTIATE_TEST_SUITE_P(VersionsAndStrategies, Racing,
                         testing::Combine(testing::Values(2, 3), testing::Values(0, 1, 2)));

TEST(Policy, MergingRewritesEachByteOnlyAFewTimesAndLeavesFewSmallFiles) {
  IdTable table(2);
  std::vector<int64_t> sizes;
  int64_t written = 0;
  size_t most_files = 0;
  constexpr int64_t kCommits = 5000;
  constexpr int64_t kCommitBytes = 25 << 10;
  const iceberg::Metadata metadata = *table.Load();
  for (int64_t commit = 0; commit < kCommits; ++commit) {
    sizes.push_back(kCommitBytes);
    std::vector<iceberg::ManifestFile> manifests;
    for (size_t i = 0; i < sizes.size(); ++i) {
      manifests.push_back({.size_bytes = sizes[i], .sequence_number = static_cast<int64_t>(i)});
    }
    int64_t merged = 0;
    for (const auto& manifest : PlanManifests(metadata, manifests, Pace::kBusy)) {
      merged += std::exchange(sizes[manifest.sequence_number], 0);
    }
    sizes.push_back(merged);
    std::erase(sizes, 0);
    written += merged;
    const auto is_small = [](int64_t bytes) { return bytes < 2 << 20; };
    most_files = std::max<size_t>(most_files, std::ranges::count_if(sizes, is_small));
  }
  EXPECT_LE(written, 3 * kCommits * kCommitBytes);
  EXPECT_LE(most_files, 30);
}

}  // namespace
}  // namespace tarn::maintenance::test
