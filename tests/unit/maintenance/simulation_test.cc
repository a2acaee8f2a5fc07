// Writers, maintenance, crashes and storage faults against a model. The seed fixes the steps; where
// a fault lands also depends on threads.

#include <atomic>
#include <filesystem>

#include "maintenance/expiry.h"
#include "maintenance/maintain.h"
#include "maintenance/orphans.h"
#include "maintenance/rewrite_manifests.h"
#include "maintenance/rows_fixture.h"
#include "maintenance/survey.h"
#include "support/forwarding_catalog.h"

namespace tarn::maintenance::test {
namespace {

// A crash is a fault from some request on, so that nothing can be cleaned up either.
class Faults {
 public:
  void Arm(int64_t after_requests, bool crash) {
    left_ = after_requests;
    crash_ = crash;
  }
  void Disarm() { Arm(INT64_MAX, false); }

  bool Strikes() {
    const int64_t left = left_--;
    return left == 0 || (left < 0 && crash_);
  }
  void Maybe() {
    if (Strikes()) throw Error(Code::kUnavailable, "injected");
  }

 private:
  std::atomic<int64_t> left_ = INT64_MAX;
  bool crash_ = false;
};

class FaultyStore final : public storage::ObjectStore {
 public:
  using Url = const std::string&;

  FaultyStore(storage::ObjectStore& real, Faults& faults) : real_(real), faults_(faults) {}

  storage::ObjectInfo Stat(Url url) override { return Real().Stat(url); }
  std::string Get(Url url) override { return Real().Get(url); }
  void ReadAt(Url url, int64_t offset, std::span<char> into) override {
    Real().ReadAt(url, offset, into);
  }
  void Put(Url url, std::string_view bytes) override {
    Real().Put(url, bytes);
    faults_.Maybe();
  }
  bool PutIfAbsent(Url url, std::string_view bytes) override {
    return Real().PutIfAbsent(url, bytes);
  }
  std::unique_ptr<storage::Upload> StartUpload(Url url) override { return Real().StartUpload(url); }
  void Delete(Url url) override { Real().Delete(url); }
  void List(Url url, const std::function<bool(const storage::ObjectInfo&)>& visit) override {
    Real().List(url, visit);
  }

 private:
  storage::ObjectStore& Real() {
    faults_.Maybe();
    return real_;
  }

  storage::ObjectStore& real_;
  Faults& faults_;
};

// Lets another process act just before a commit. Commits fail, or win and lose their reply.
class RacedCatalog final : public tarn::test::ForwardingCatalog {
 public:
  RacedCatalog(catalog::Catalog& real, Faults& faults) : ForwardingCatalog(real), faults_(faults) {}

  std::vector<iceberg::MetadataPtr> LoadAll(const std::vector<iceberg::TableName>& names) override {
    if (std::exchange(blind_, false)) throw Error(Code::kUnavailable, "injected");
    faults_.Maybe();
    return real_.LoadAll(names);
  }
  catalog::CommitResult Commit(const std::vector<iceberg::TableCommit>& commits,
                               const catalog::Precondition& precondition) override {
    if (race) std::exchange(race, nullptr)();
    if (faults_.Strikes()) return {catalog::Outcome::kUnknown};
    catalog::CommitResult result = real_.Commit(commits, precondition);
    blind_ = std::exchange(lose_reply, false) && result.outcome == catalog::Outcome::kWon;
    return blind_ ? catalog::CommitResult{catalog::Outcome::kUnknown} : result;
  }

  std::function<void()> race;
  bool lose_reply = false;

 private:
  Faults& faults_;
  bool blind_ = false;
};

class Simulation : public testing::TestWithParam<int> {
 protected:
  int Draw(int below) { return static_cast<int>(random_.Next() % below); }

  void Write() {
    const iceberg::MetadataPtr table = table_.Load();
    const int what = table->current_snapshot() == nullptr ? 0 : Draw(20);
    if (what < 8) {
      const int count = 1 + Draw(30);
      table_.Insert(real_, next_id_, count);
      for (int i = 0; i < count; ++i) rows_.insert(next_id_++);
    } else if (what < 14) {
      const auto matches = [step = 2 + Draw(9), rest = Draw(2)](int64_t id) {
        return id % step == rest;
      };
      table_.Delete(real_, matches);
      std::erase_if(rows_, matches);
    } else if (what == 14 && !rows_.empty()) {
      table_.DeleteByValue(*rows_.rbegin());
      rows_.erase(*rows_.rbegin());
    } else if (what == 15) {
      const iceberg::SnapshotId id = table->snapshots[Draw(std::ssize(table->snapshots))]->id;
      rows_ = known_.at(id);
      table_.Alter(iceberg::SetCurrentSnapshot{id});
    } else if (what == 16) {
      table_.Alter(iceberg::PutRef{.name = "tag", .tag = true, .may_replace = true});
    } else if (what == 17) {
      table_.Alter(
          iceberg::SetPartitioning{std::vector<iceberg::PartitionTerm>(Draw(2), {{{"k"}}})});
    } else {
      table_.Alter(iceberg::ChangeProperties{
          .set = {{"write.delete.granularity", Draw(2) == 0 ? "file" : "partition"},
                  {"write.delete.mode", Draw(4) == 0 ? "copy-on-write" : "merge-on-read"}}});
    }
  }

  // `alone` is false inside another step, whose new files would be taken for orphans.
  void Maintain(const catalog::Lake& lake, bool alone) {
    const Work work{lake, kName};
    const int what = Draw(alone ? 10 : 8);
    if (what < 3) {
      RewriteDataFiles(work, table_.Rewrite(what, {{"rewrite-all", Draw(2) == 0 ? "true" : "false"},
                                                   {"min-input-files", "2"}}));
    } else if (what == 3) {
      const auto options = RewriteOptions::Parse({{"rewrite-all", "true"}},
                                                 RewriteOptions::Files::kDeletes, *table_.Load());
      RewriteDeleteFiles(work, options, {});
    } else if (what == 4) {
      RewriteManifests(work, ManifestsOfSpec(table_.Load()->default_spec_id));
    } else if (what < 8) {
      ExpiryOptions options{.older_than = Instant::max(), .retain_last = 1 + Draw(4)};
      if (what == 5) options.delete_delay = Duration(0);
      ExpireSnapshots(lake, kName, options);
      if (what == 6) DeleteDueFiles(lake, "", {});
    } else if (what == 8) {
      RemoveOrphans(lake);
    } else {
      maintenance::Maintain(work);
    }
  }

  static void RemoveOrphans(const catalog::Lake& lake) {
    RemoveOrphanFiles(lake, kName, {.older_than = lake.env.clock.Now(), .force = true});
  }

  void Disturbed() {
    catalog_.lose_reply = Draw(6) == 0;
    catalog_.race = [this] {
      for (int steps = Draw(4); steps > 0; --steps) {
        Draw(3) == 0 ? Maintain(real_, false) : Write();
        Learn();
      }
    };
    if (Draw(2) == 0) faults_.Arm(Draw(40), Draw(2) == 0);
    try {
      Maintain(faulty_, true);
    } catch (const Error& error) {
      EXPECT_THAT(error.code(),
                  testing::AnyOf(Code::kUnavailable, Code::kUnknownOutcome, Code::kConflict))
          << error.what();
    }
    faults_.Disarm();
  }

  // A new snapshot is the head's, or else a `replace` that has its parent's rows.
  void Learn() {
    const iceberg::MetadataPtr table = table_.Load();
    for (const auto& snapshot : table->snapshots) {
      if (known_.contains(snapshot->id)) continue;
      const bool replace = snapshot->operation == "replace";
      replaces_ += replace ? 1 : 0;
      const auto parent = snapshot->parent_id ? known_.find(*snapshot->parent_id) : known_.end();
      known_[snapshot->id] = replace && parent != known_.end() ? parent->second : rows_;
    }
  }

  void Check() {
    Learn();
    ASSERT_EQ(table_.Read(), rows_);
    const iceberg::MetadataPtr table = table_.Load();
    for (const auto& snapshot : table->snapshots) {
      ASSERT_EQ(table_.Read(snapshot->id), known_.at(snapshot->id));
    }
  }

  IdTable table_{2 + (GetParam() % 2)};
  const catalog::Lake& real_ = table_.lake;
  Random random_{static_cast<uint64_t>(GetParam())};
  Faults faults_;
  FaultyStore store_{real_.env.store, faults_};
  RacedCatalog catalog_{real_.catalog, faults_};
  const catalog::Lake faulty_{{store_, real_.env.clock, real_.env.random, real_.env.memory, 2},
                              catalog_,
                              real_.state,
                              real_.vault,
                              real_.folder,
                              real_.warehouse};
  int64_t next_id_ = 0;
  Ids rows_;
  std::map<iceberg::SnapshotId, Ids> known_;
  int replaces_ = 0;
};

TEST_P(Simulation, NoRetainedSnapshotLosesAFileOrChangesItsRows) {
  for (int step = 0; step < 120; ++step) {
    SCOPED_TRACE(step);
    step < 3 || Draw(2) == 0 ? Write() : Disturbed();
    ASSERT_NO_FATAL_FAILURE(Check());
  }
  EXPECT_GT(replaces_, 5);

  // With the faults over, maintenance leaves just the files that hold the rows.
  table_.Alter(iceberg::DropRef{.name = "tag", .tag = true, .if_exists = true});
  RewriteDataFiles({real_, kName}, table_.Rewrite(0));
  ExpireSnapshots(real_, kName, {.older_than = Instant::max()});
  DeleteDueFiles(real_, "", {});
  RemoveOrphans(real_);
  ASSERT_NO_FATAL_FAILURE(Check());
  const Survey survey({real_, kName});
  EXPECT_THAT(survey.inventory.deletes(), testing::IsEmpty());
  size_t stored = 0;
  real_.env.store.List(table_.Load()->data_folder(), [&](const auto&) { return ++stored > 0; });
  EXPECT_EQ(stored, survey.inventory.data().size());
}

INSTANTIATE_TEST_SUITE_P(Seeds, Simulation, testing::Range(1, 7));

}  // namespace
}  // namespace tarn::maintenance::test
