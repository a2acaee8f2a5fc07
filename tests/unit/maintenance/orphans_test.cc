#include "maintenance/orphans.h"

#include "maintenance/cleanup_fixture.h"

namespace tarn::maintenance {
namespace {

using namespace std::chrono_literals;
using iceberg::SnapshotEdit;
using test::ThrowsError;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kOrphan = "s3://b/t/data/orphan.parquet";

class Orphans : public CleanupFixture {
 protected:
  void SetUp() override {
    CleanupFixture::SetUp();
    Write([&](SnapshotEdit& edit) { live = edit.added_files.at(0).path; });
    store.Put(kOrphan, "rows");
  }

  std::vector<std::string> Remove(const OrphanOptions& options = {}) {
    std::vector<std::string> urls;
    for (const auto& file : RemoveOrphanFiles(lake(), name, options).removed)
      urls.push_back(file.url);
    return urls;
  }

  void ExpectRefusal(Code code, const std::string& text, const OrphanOptions& options = {}) {
    const std::set<std::string> before = store.Urls();
    EXPECT_THAT([&] { Remove(options); }, ThrowsError(code, text));
    EXPECT_EQ(store.Urls(), before);
  }

  // The table names the orphan, in another spelling.
  void Adopt(const std::string& url) {
    Write([&](SnapshotEdit& edit) { edit.added_files.at(0).path = url; });
    store.Delete(url);
  }

  std::string live;
};

TEST_F(Orphans, M1FoldTheSpellingsOfS3) {
  Adopt("s3a://b/t/data/orphan.parquet");
  EXPECT_THAT(Remove(), IsEmpty());
}

TEST_F(Orphans, M1StopAtAnotherAuthorityUnlessItIsExplained) {
  Adopt("hdfs://host/t/data/orphan.parquet");
  ExpectRefusal(Code::kDenied, "equal_schemes");
  EXPECT_THAT(Remove({.equal_schemes = {{"x, hdfs", "s3"}}, .equal_authorities = {{"host", "b"}}}),
              IsEmpty());
  EXPECT_THAT(Remove({.prefix_mismatch = PrefixMismatch::kIgnore}), IsEmpty());
  EXPECT_THAT(Remove({.prefix_mismatch = PrefixMismatch::kDelete}), ElementsAre(kOrphan));
}

TEST_F(Orphans, M1StopAtAFileThatTheTableNamesByAnotherPath) {
  Adopt("s3://b/moved/data/orphan.parquet");
  ExpectRefusal(Code::kDenied, kOrphan);
  store.Put("s3://b/moved/data/orphan.parquet", "rows");
  EXPECT_THAT(Remove(), ElementsAre(kOrphan));
}

TEST_F(Orphans, M1StopIfTheListingLacksALiveFile) {
  store.Delete(live);
  ExpectRefusal(Code::kCorrupt, live);
}

TEST_F(Orphans, M2LeaveASiblingPrefixAlone) {
  store.Put("s3://b/t2/data/other.parquet", "rows");
  OrphanOptions listed{.listing = std::vector<storage::ObjectInfo>(), .dry_run = true};
  for (const std::string& url : store.Urls()) listed.listing->push_back(store.Stat(url));
  listed.listing->push_back({.url = "s3://other/t/data/elsewhere.parquet"});
  EXPECT_THAT(Remove(listed), ElementsAre(kOrphan));
  EXPECT_THAT(Remove(), ElementsAre(kOrphan));
}

TEST_F(Orphans, M3StopAtMetadataThatIsNotTheTablesOwn) {
  iceberg::Metadata other = *Latest();
  store.Put("s3://b/t/backup/metadata/v1.metadata.json", iceberg::ToJson(other));
  ExpectRefusal(Code::kDenied, "a copy");
  store.Delete("s3://b/t/backup/metadata/v1.metadata.json");
  other.uuid = random.Uuid();
  store.Put("s3://b/t/metadata/v0.metadata.json", iceberg::ToJson(other));
  ExpectRefusal(Code::kDenied, other.uuid);
  store.Put("s3://b/t/metadata/v0.metadata.json", "{");
  ExpectRefusal(Code::kDenied, "cannot be read");
}

TEST_F(Orphans, M3StopAtAFolderThatAnotherTableWritesTo) {
  SnapshotEdit guest = Create("guest");
  guest.set_properties = {{"write.data.path", "s3://b/t/data"}};
  const std::string folder = Make(*catalog, {guest}).at(0)->location;
  ExpectRefusal(Code::kDenied, "db.guest");
  ExpectRefusal(Code::kDenied, "outside", {.location = folder + "/data"});
  ExpectRefusal(Code::kDenied, "db.guest", {.force = true, .location = folder + "/data"});
}

TEST_F(Orphans, M4KeepWhatIsCommittedDuringTheListing) {
  hooks->loads_to_go = 2;
  hooks->before_load = [&] {
    Write([&](SnapshotEdit& edit) { edit.added_files.push_back(iceberg::Data(kOrphan)); });
  };
  EXPECT_THAT(Remove(), IsEmpty());
  ExpectExactlyWhatIsNeeded();
}

TEST_F(Orphans, M4StopIfTheCatalogIsBehindTheFolder) {
  const std::string old_version = Latest()->file;
  Write();
  Write();
  catalog->DropTable(name);
  catalog->RegisterTable(name, old_version);
  ExpectRefusal(Code::kDenied, "later than the catalog's version");
}

TEST_F(Orphans, AreNotThoseOnTheDurableList) {
  Overwrite();
  ExpireAll({.delete_delay = 1h});
  EXPECT_THAT(Remove(), ElementsAre(kOrphan));
  EXPECT_TRUE(store.Urls().contains(live));
}

TEST_F(Orphans, AreNotSoughtWhileAnExpiryHasYetToDoomItsFiles) {
  Overwrite();
  hooks->after_commit = [&] { ExpectRefusal(Code::kUnavailable, "being expired"); };
  EXPECT_EQ(ExpireAll({.delete_delay = 1h}).data_files, 1);
}

TEST_F(Orphans, AreNotWhatAPinsHolderMayHaveWrittenOrMayRead) {
  auto pin = Pin(Ids().back());
  clock.Advance(100h);
  OrphanOptions options{.dry_run = true};
  options.listing =
      std::vector<storage::ObjectInfo>{{.url = kOrphan, .modified = clock.Now() - 99h}};
  EXPECT_THAT(Remove(options), IsEmpty());
  pin.reset();
  EXPECT_THAT(Remove(options), ElementsAre(kOrphan));
  pin = Pin(iceberg::SnapshotId{5});
  ExpectRefusal(Code::kUnavailable, "has expired");
}

}  // namespace
}  // namespace tarn::maintenance
