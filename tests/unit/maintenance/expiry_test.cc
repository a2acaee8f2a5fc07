#include "maintenance/expiry.h"

#include "iceberg/rows_origin.h"
#include "iceberg/statistics_files.h"
#include "maintenance/cleanup_fixture.h"

namespace tarn::maintenance {
namespace {

using namespace std::chrono_literals;
using iceberg::SetSnapshotRef;
using iceberg::SnapshotEdit;
using iceberg::SnapshotId;
using test::ThrowsError;
using testing::ElementsAre;

class Expiries : public CleanupFixture {
 protected:
  Deleted DeleteDue() { return DeleteDueFiles(lake(), "", {}); }
  size_t CountDoomed() { return upkeep().ListDoomed("", Instant::max(), SIZE_MAX).size(); }
  ExpiryResult ExpireAsJob() {
    return ExpireSnapshots(lake(), name, AutomaticExpiry(*Latest(), true, clock.Now()));
  }
};

TEST_F(Expiries, M5KeepWhatBranchesAndTagsReach) {
  const SnapshotId tagged = Write();
  Tag("tag", tagged);
  const SnapshotId fork = Overwrite();
  Update({SetSnapshotRef{"side", {.snapshot_id = fork, .min_snapshots_to_keep = 2}}});
  const SnapshotId side = Write([](SnapshotEdit& edit) { edit.branch = "side"; });
  Overwrite();
  const SnapshotId head = Overwrite();
  const ExpiryResult result = ExpireAll();
  EXPECT_THAT(Ids(), ElementsAre(tagged, fork, side, head));
  EXPECT_EQ(result.snapshots, 1);
  EXPECT_EQ(result.data_files, 1);
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, M6ByIdKeepWhatEarlierSnapshotsNeed) {
  const SnapshotId first = Write();
  const SnapshotId second = Overwrite();
  const SnapshotId third = Write();
  EXPECT_EQ(ExpireSnapshots(lake(), name, {.snapshot_ids = {second}}).data_files, 0);
  EXPECT_THAT(Ids(), ElementsAre(first, third));
  EXPECT_EQ(Latest()->snapshot_log.size(), 1);
  ExpectExactlyWhatIsNeeded();
  EXPECT_THAT([&] { ExpireSnapshots(lake(), name, {.snapshot_ids = {third}}); },
              ThrowsError(Code::kInvalid, "the branch main"));
}

TEST_F(Expiries, M6KeepAFileThatWasAddedAgain) {
  table::DataFile again;
  Write([&](SnapshotEdit& edit) { again = edit.added_files.at(0); });
  Overwrite();
  Overwrite();
  Write([&](SnapshotEdit& edit) { edit.added_files = {again}; });
  EXPECT_EQ(ExpireAll().data_files, 1);
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, M10DeleteNothingAfterAnUnknownResult) {
  Write();
  Overwrite();
  const std::set<std::string> before = store.Urls();
  hooks->lose_request = true;
  EXPECT_THAT([&] { ExpireAll({.delete_delay = 0s}); }, ThrowsError(Code::kUnknownOutcome));
  EXPECT_EQ(store.Urls(), before);
  EXPECT_EQ(CountDoomed(), 0);
}

TEST_F(Expiries, M10GoOnOnceTheTableShowsTheirCommit) {
  Write();
  Overwrite();
  hooks->lose_reply = true;
  EXPECT_EQ(ExpireAll().data_files, 1);
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, SpareATagARollbackOrAPinThatComesJustBeforeTheCommit) {
  const SnapshotId first = Write();
  Overwrite();
  const SnapshotId third = Overwrite();
  hooks->before_commit = [&] { Tag("late", first); };
  ExpireAll();
  EXPECT_THAT(Ids(), ElementsAre(first, third));

  Overwrite();
  hooks->before_commit = [&] { Update({SetSnapshotRef{"main", {.snapshot_id = third}}}); };
  ExpireAll();
  EXPECT_THAT(Ids(), ElementsAre(first, third));

  Overwrite();
  const SnapshotId head = Overwrite();
  std::unique_ptr<state::Hold> pin;
  hooks->before_commit = [&] { pin = Pin(third); };
  EXPECT_EQ(ExpireAll().pinned_snapshots, 1);
  EXPECT_THAT(Ids(), ElementsAre(first, third, head));
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, HoldFilesBackForAPinThatComesJustAfterTheCommit) {
  const SnapshotId first = Write();
  Overwrite();
  const std::set<std::string> before = Stored();
  std::unique_ptr<state::Hold> pin;
  hooks->after_commit = [&] { pin = Pin(first); };
  ExpireAll();
  clock.Advance(2h);
  EXPECT_EQ(DeleteDue().files, 0);
  EXPECT_EQ(Stored(), before);
  pin.reset();
  DeleteDue();
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, CommitNothingIfNothingGoesOrTheRunIsDry) {
  Write();
  Overwrite();
  const std::set<std::string> before = store.Urls();
  EXPECT_FALSE(ExpireSnapshots(lake(), name, {}).committed);
  const ExpiryResult dry = ExpireAll({.dry_run = true});
  EXPECT_EQ(store.Urls(), before);
  const ExpiryResult real = ExpireAll();
  EXPECT_EQ(dry.files(), 3);
  EXPECT_EQ(dry.files(), real.files());
  EXPECT_EQ(dry.bytes, real.bytes);
}

TEST_F(Expiries, LetRefsLapseButNeverMain) {
  const SnapshotId first = Write();
  Tag("lapses", first);
  Update({SetSnapshotRef{"stays", {.snapshot_id = first, .tag = true, .max_ref_age_ms = 60'000}}});
  Set("history.expire.max-ref-age-ms", "1000");
  clock.Advance(2s);
  EXPECT_TRUE(ExpireSnapshots(lake(), name, {}).committed);
  EXPECT_THAT(Latest()->refs, ElementsAre(testing::Key("main"), testing::Key("stays")));
}

TEST_F(Expiries, TakeTheStatisticsOfTheirSnapshots) {
  const auto first = static_cast<int64_t>(Write());
  const auto second = static_cast<int64_t>(Write());
  iceberg::Metadata table = *Latest();
  table.other_fields["statistics"] =
      Format(R"([{{"snapshot-id":{},"statistics-path":"s3://b/t/1.stats"}},)"
             R"({{"snapshot-id":{},"statistics-path":"s3://b/t/2.stats"}}])",
             first, second);
  store.Put("s3://b/t/1.stats", "");
  store.Put("s3://b/t/2.stats", "");
  store.Put(table.file, iceberg::ToJson(table));
  catalog->DropTable(name);
  catalog->RegisterTable(name, table.file);
  EXPECT_EQ(ExpireAll().statistics_files, 1);
  EXPECT_THAT(iceberg::StatisticsFiles(*Latest()), ElementsAre("s3://b/t/2.stats"));
  EXPECT_TRUE(store.Urls().contains("s3://b/t/2.stats"));
  EXPECT_FALSE(store.Urls().contains("s3://b/t/1.stats"));
}

TEST_F(Expiries, DeleteNoDataIfAKeptManifestCannotBeRead) {
  Write();
  Write();
  const std::set<std::string> before = Stored();
  store.Put(Latest()->current_snapshot()->manifest_list, "damaged");
  EXPECT_THAT([&] { ExpireAll(); }, ThrowsError(Code::kCorrupt, "remove_orphan_files"));
  EXPECT_EQ(Stored(), before);
}

TEST_F(Expiries, KeepTheOriginOfAMirrorsRows) {
  Write();
  Set("tarn.mirror", "shop");
  const SnapshotId own = Write();
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 3; ++i) Overwrite("replace");
    ExpireAll({.retain_last = 1 + (round % 2)});
    EXPECT_TRUE(iceberg::OnlyCompactedSince(*Latest(), own));
    for (const SnapshotId kept : Ids()) EXPECT_TRUE(iceberg::OnlyCompactedSince(*Latest(), kept));
  }
  Write();
  Overwrite("replace");
  Overwrite("replace");
  ExpireAll();
  EXPECT_FALSE(iceberg::OnlyCompactedSince(*Latest(), own));
}

TEST_F(Expiries, OfAJobsTableKeepFifteenMinutesAndFiveHundred) {
  Write();
  iceberg::Metadata table = *Latest();
  table.snapshots.clear();
  for (int64_t id = 1; id <= 600; ++id) {
    table.snapshots.push_back(std::make_shared<iceberg::Snapshot>(
        iceberg::Snapshot{.id = SnapshotId{id},
                          .parent_id = SnapshotId{id - 1},
                          .timestamp_ms = iceberg::NowMs(clock) - ((600 - id) * 1000)}));
  }
  table.refs["main"].snapshot_id = SnapshotId{600};
  const auto kept = [&](bool by_job) {
    return 600 - ChooseExpired(lake(), table, AutomaticExpiry(table, by_job, clock.Now())).size();
  };
  EXPECT_EQ(kept(true), 500);
  clock.Advance(10min);
  EXPECT_EQ(kept(true), 301);
  EXPECT_EQ(kept(false), 600);
  table.properties["history.expire.max-snapshot-age-ms"] = "86400000";
  EXPECT_EQ(kept(true), 301);
  table.properties["history.expire.max-snapshot-age-ms"] = "660000";
  EXPECT_EQ(kept(true), 61);
  EXPECT_EQ(kept(false), 61);
  table.properties["history.expire.min-snapshots-to-keep"] = "550";
  EXPECT_EQ(kept(true), 550);
}

TEST_F(Expiries, WithADelayDeleteOnlyWhenItHasPassedEvenAfterARename) {
  Write();
  Set("tarn.delete-delay", "10m");
  Overwrite();
  clock.Advance(1h);
  const std::set<std::string> before = Stored();
  const ExpiryResult result = ExpireAsJob();
  clock.Advance(9min);
  EXPECT_EQ(DeleteDue().files, 0);
  EXPECT_EQ(Stored(), before);
  catalog->RenameTable(name, {"db", "renamed"});
  name.name = "renamed";
  clock.Advance(1min);
  const Deleted deleted = DeleteDue();
  EXPECT_EQ(deleted.files, result.files());
  EXPECT_EQ(deleted.bytes, result.bytes);
  EXPECT_EQ(CountDoomed(), 0);
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, ForgetDoomedFilesThatMayBeNeededAgain) {
  Write();
  Overwrite();
  const std::set<std::string> before = Stored();
  const std::string old_version = Latest()->file;
  const std::function<void()> events[] = {[&] { Set("gc.enabled", "false"); },
                                          [&] { catalog->DropTable(name); },
                                          [&] {
                                            catalog->DropTable(name);
                                            catalog->RegisterTable(name, old_version);
                                          }};
  for (const auto& event : events) {
    catalog->DropTable(name);
    catalog->RegisterTable(name, old_version);
    ExpireAll({.delete_delay = 0s});
    EXPECT_EQ(CountDoomed(), 3);
    event();
    EXPECT_EQ(DeleteDue().files, 0);
    EXPECT_EQ(CountDoomed(), 0);
    EXPECT_EQ(Stored(), before);
  }
}

TEST_F(Expiries, DoomEveryMetadataFileThatLeftTheLogThoughNoSnapshotGoes) {
  Write();
  Set("write.metadata.previous-versions-max", "3");
  for (const int commits : {0, 1, 2, 3, 4, 200, 1}) {
    for (int i = 0; i < commits; ++i) Set("x", std::to_string(i));
    const int64_t doomed = ExpireAsJob().metadata_files;
    EXPECT_EQ(ExpireAsJob().metadata_files, 0);
    clock.Advance(1h);
    EXPECT_EQ(DeleteDue().files, doomed);
    const iceberg::MetadataPtr table = Latest();
    std::set<std::string> logged = {table->file};
    for (const auto& entry : table->metadata_log) logged.insert(entry.file);
    EXPECT_EQ(Stored(true), logged) << commits;
  }
}

TEST_F(Expiries, ReadOnlyWhatIsNewOrGone) {
  Write();
  for (int i = 0; i < 60; ++i) Overwrite();
  ExpireAll({.retain_last = 50, .delete_delay = 0s});
  DeleteDue();
  Overwrite();
  store.gets = 0;
  EXPECT_EQ(ExpireAll({.retain_last = 50, .delete_delay = 0s}).data_files, 1);
  DeleteDue();
  EXPECT_EQ(store.gets, 4);  // A list and a manifest each, of the new snapshot and the expired one.
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Expiries, AmidRandomHistoriesLoseNothingAndLeaveNothing) {
  Random dice(7);
  Write();
  Set("commit.manifest.min-count-to-merge", "3");
  const auto any = [&] { return Ids().at(dice.Next() % Ids().size()); };
  std::unique_ptr<state::Hold> pin;
  SnapshotId pinned = any();
  pin = Pin(pinned);
  for (int step = 0; step < 300; ++step) {
    SCOPED_TRACE(step);
    const uint64_t roll = dice.Next() % 12;
    if (roll < 4) Write();
    if (roll == 4) Overwrite();
    if (roll == 5) Tag(Format("tag{}", dice.Next() % 3), any());
    if (roll == 6) Update({SetSnapshotRef{dice.Next() % 2 == 0 ? "main" : "side", {any()}}});
    if (roll == 7) pin = Pin(pinned = any());
    if (roll == 8) DeleteDue();
    if (roll > 8) {
      if (roll == 9) hooks->before_commit = [&] { Tag("racing", any()); };
      ExpiryOptions options{.retain_last = 1 + (dice.Next() % 4)};
      if (dice.Next() % 2 == 0) options.delete_delay = 3s;
      ExpireAll(options);
    }
    ASSERT_NE(Latest()->FindSnapshot(pinned), nullptr);
    const iceberg::MetadataPtr table = Latest();
    for (const auto& [ref, at] : table->refs) ASSERT_NE(table->FindHead(ref), nullptr);
    ASSERT_TRUE(std::ranges::includes(Stored(), Needed(*Latest())));
  }
  clock.Advance(1h);
  DeleteDue();
  ExpectExactlyWhatIsNeeded();
}

}  // namespace
}  // namespace tarn::maintenance
