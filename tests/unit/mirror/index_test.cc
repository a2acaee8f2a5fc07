#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <set>

#include "mirror/index/key_index.h"
#include "mirror/index/run_builder.h"
#include "support/batches.h"
#include "support/temp_folder.h"

namespace tarn::mirror {
namespace {

namespace fs = std::filesystem;

TEST(KeyHash, TellsApartKeysWithTheSameBytes) {
  const table::Schema schema{{test::Optional(1, "a", "string"), test::Optional(2, "b", "string"),
                              test::Optional(3, "c", test::ListOf(4, "int"))}};
  const auto batch = test::BatchOf(schema, R"([["ab", "", []], ["a", "b", []], ["ab", null, []],
      ["ab", "", null], ["ab", "", [null]], ["ab", "", [0]], ["ab", "", [0, 0]]])");
  const std::vector<KeyHash> hashes = HashKeys(batch->columns(), 1);
  EXPECT_EQ(std::set(hashes.begin(), hashes.end()).size(), hashes.size());
  EXPECT_EQ(HashKeys(batch->Slice(5)->columns(), 1).front(), hashes[5]);
  EXPECT_NE(HashKeys(batch->columns(), 2).front(), hashes.front());
}

class KeyIndexTest : public testing::Test {
 protected:
  using Place = std::pair<std::string, uint32_t>;

  // Few distinct keys, so that they repeat. Some share their high half.
  static KeyHash Key(uint64_t number) { return {(number / 2) * 0x9E3779B97F4A7C15, number}; }

  void AddFile(uint32_t rows) {
    const std::string path = "file" + std::to_string(files_.size());
    files_[path].task.file.path = path;
    files_[path].task.file.rows = rows;
    RunBuilder builder(folder(), random_, 100 * sizeof(Entry));
    for (uint32_t position = 0; position < rows; ++position) {
      const KeyHash key = Key(random_.Next() % kKeys);
      builder.Add(key, position, position + 7);
      model_[key].insert({path, position});
    }
    index_->Add(builder.Finish(path));
  }

  std::vector<Match> FindAll() {
    probes_.clear();
    for (uint64_t number = 0; number < kKeys + 10; ++number) probes_.push_back({Key(number), 1000});
    std::ranges::sort(probes_, {}, &Probe::hash);
    return index_->Find(probes_);
  }

  void DeleteSome(bool commit) {
    for (const Match& match : FindAll()) {
      if (random_.Next() % 10 != 0) continue;
      match.row.file->deleted.add(match.row.position);
      if (commit) {
        model_[probes_[match.probe].hash].erase(
            {match.row.file->task.file.path, match.row.position});
      } else {
        match.row.file->uncommitted.add(match.row.position);
      }
    }
  }

  void Reopen() {
    index_.reset();
    index_ = std::make_unique<KeyIndex>(folder(), files_, random_);
  }

  void ExpectModel() {
    std::map<KeyHash, std::multiset<Place>> found;
    for (const auto& [probe, row] : FindAll()) {
      found[probes_[probe].hash].insert({row.file->task.file.path, row.position});
      ASSERT_EQ(row.inserted_at, row.position + 7);
    }
    std::erase_if(model_, [](const auto& entry) { return entry.second.empty(); });
    EXPECT_TRUE(found == model_);
  }

  fs::path folder() const { return temp_.path() / "index"; }

  static constexpr uint64_t kKeys = 1500;
  test::TempFolder temp_;
  Random random_{1};
  LiveFiles files_;
  std::unique_ptr<KeyIndex> index_ = std::make_unique<KeyIndex>(folder(), files_, random_);
  std::map<KeyHash, std::multiset<Place>> model_;
  std::vector<Probe> probes_;
};

TEST_F(KeyIndexTest, FindsExactlyTheLiveRowsThroughSpillsMergesAndRestarts) {
  for (int step = 0; step < 40; ++step) {
    AddFile(1 + (random_.Next() % (step % 10 == 0 ? 5000 : 200)));
    DeleteSome(true);
    index_->Maintain();
    if (step % 7 == 0) Reopen();
    ExpectModel();
  }
  EXPECT_LT(index_->run_count(), 15);
  EXPECT_TRUE(index_->FindUncovered().empty());
}

TEST_F(KeyIndexTest, ThreadsFindWhatOneDoes) {
  for (int i = 0; i < 3; ++i) AddFile(1000);
  DeleteSome(true);
  probes_.clear();
  for (uint64_t number = 0; number < 30'001; ++number) probes_.push_back({Key(number), 1000});
  std::ranges::sort(probes_, {}, &Probe::hash);
  const auto find = [&](size_t threads) {
    std::vector<std::tuple<size_t, const LiveFile*, uint32_t>> found;
    for (const auto& [probe, row] : index_->Find(probes_, threads)) {
      found.emplace_back(probe, row.file, row.position);
    }
    return found;
  };
  const auto alone = find(1);
  EXPECT_GT(alone.size(), 2500);
  for (const size_t threads : {2, 3, 64}) EXPECT_TRUE(find(threads) == alone) << threads;
}

TEST_F(KeyIndexTest, AMergeKeepsRowsWhoseDeletionACrashUndoes) {
  for (int i = 0; i < 10; ++i) AddFile(100);
  DeleteSome(false);
  index_->Maintain();
  ASSERT_EQ(index_->run_count(), 1);
  for (auto& [path, file] : files_) file.deleted -= std::exchange(file.uncommitted, {});
  Reopen();
  ExpectModel();
}

TEST_F(KeyIndexTest, AMergeIsGivenUpOnceARestoreBringsBackARowThatItDropped) {
  for (int i = 0; i < 10; ++i) AddFile(100);
  DeleteSome(true);
  index_->Maintain();
  Reopen();
  ASSERT_TRUE(index_->FindUncovered().empty());
  roaring::Roaring& deleted = files_["file3"].deleted;
  ASSERT_TRUE(deleted.removeChecked(deleted.minimum()));
  Reopen();
  EXPECT_EQ(index_->FindUncovered().size(), 10);
}

TEST_F(KeyIndexTest, InputsLeftBesideTheirMergeDoNotCountTwice) {
  for (int i = 0; i < 10; ++i) AddFile(100);
  fs::copy(folder(), temp_.path() / "before");
  index_->Maintain();
  fs::copy(temp_.path() / "before", folder());
  Reopen();
  EXPECT_EQ(index_->run_count(), 1);
  ExpectModel();
}

TEST_F(KeyIndexTest, ADamagedRunLeavesItsFileToBeIndexedAgain) {
  AddFile(100);
  const fs::path run = fs::directory_iterator(folder())->path();
  std::fstream(run, std::ios::in | std::ios::out).seekp(500).write("rot", 3);
  Reopen();
  EXPECT_EQ(index_->FindUncovered().size(), 1);
  EXPECT_FALSE(fs::exists(run));
}

}  // namespace
}  // namespace tarn::mirror
