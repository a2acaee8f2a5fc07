#include "catalog/catalog_fixture.h"
#include "catalog/table_folder.h"
#include "support/test_env.h"

namespace tarn::catalog {
namespace {

using testing::EndsWith;

constexpr std::string_view kUuidA = "aaaaaaaa-0000-0000-0000-000000000000";
constexpr std::string_view kUuidB = "bbbbbbbb-0000-0000-0000-000000000000";
const TableName kTable{"db", "t"};

class FoundTables : public testing::Test, public iceberg::World {
 protected:
  static std::string Json(std::string_view uuid, int64_t time_ms,
                          std::string_view location = "s3://b/t") {
    return Format(R"({{"format-version":1,"table-uuid":"{}","location":"{}","last-updated-ms":{},)"
                  R"("last-column-id":0,"schema":{{"fields":[]}}}})",
                  uuid, location, time_ms);
  }
  void Put(const std::string& name, const std::string& bytes = Json("u", 1)) {
    store.Put("s3://b/t/metadata/" + name, bytes);
  }
  std::string Found() { return FindTable(env, "s3://b/t/", nullptr).value().metadata->file; }
};

TEST_F(FoundTables, GoByTheHighestNumberWhateverTheHintSays) {
  EXPECT_FALSE(FindTable(env, "s3://b/t", nullptr));
  EXPECT_FALSE(FindTable(env, "s3://b/t/metadata/v1.metadata.json", nullptr));
  Put("v9.metadata.json");
  Put("v99.1.metadata.json");
  Put("old/v99.metadata.json");
  for (const auto& [name, hint] :
       {std::pair("v10.metadata.json", "9"), std::pair("v11.gz.metadata.json", ""),
        std::pair("v100.metadata.json.gz", "500")}) {
    Put(name);
    Put("version-hint.text", hint);
    EXPECT_THAT(Found(), EndsWith(name));
  }
  const std::string registered = Format("00000-{}.metadata.json", kUuidA);
  Put(registered, Json("u", 2));
  EXPECT_THAT(Found(), EndsWith(registered));
}

TEST_F(FoundTables, AreNotGuessedBetweenTwoOfOneNumber) {
  Put(Format("00007-{}.metadata.json", kUuidA));
  Put(Format("00007-{}.metadata.json", kUuidB), Json("u", 2));
  EXPECT_THAT([&] { Found(); }, ThrowsError(Code::kInvalid, "never committed"));
  Put("version-hint.text", Format("00007-{}\n", kUuidA));
  EXPECT_THAT(Found(), testing::HasSubstr(kUuidA));
  Put(Format("00008-{}.metadata.json", kUuidB), Json("u", 3));
  EXPECT_THAT(Found(), testing::HasSubstr("00008"));
}

TEST_F(FoundTables, AreNotADroppedTableThatHadMoreVersions) {
  Put(Format("00000-{}.metadata.json", kUuidA), Json("new", 3));
  Put(Format("00005-{}.metadata.json", kUuidB), Json("old", 2));
  EXPECT_THAT([&] { Found(); }, ThrowsError(Code::kInvalid, "different tables"));
}

TEST_F(FoundTables, HaveMovedOnlyIfTheirLocationIsAnotherFolder) {
  const auto moved_to = [&](std::string_view location) {
    Put("v1.metadata.json", Json("u", 1, location));
    return FindTable(env, "s3://b/t", nullptr)->moved_to;
  };
  EXPECT_EQ(moved_to("s3a://b/t/"), std::nullopt);
  for (const char* other : {"s3://c/t", "s3://b/t2", "/t", "data/t", "hdfs://host/t"}) {
    EXPECT_EQ(moved_to(other), "s3://b/t") << other;
  }
}

TEST_F(FoundTables, AreCachedButNeverStale) {
  const test::TestEnv local;
  const std::string file = local.Url("t/metadata/v1.metadata.json");
  MetadataFiles cache(local.env());
  for (const char* uuid : {"first", "other"}) {
    local.env().store.Put(file, Json(uuid, 1));
    const MetadataPtr found = FindTable(local.env(), local.Url("t"), &cache)->metadata;
    EXPECT_EQ(found->uuid, uuid);
    EXPECT_EQ(FindTable(local.env(), file, &cache)->metadata, found);
    EXPECT_EQ(cache.Read(file), found);
  }
}

// Its conditional writes fail, before or after they take effect.
class FlakyStore final : public storage::ObjectStore {
 public:
  explicit FlakyStore(storage::ObjectStore& real) : real_(real) {}

  bool PutIfAbsent(const std::string& url, std::string_view bytes) override {
    if (arrives) std::ignore = real_.PutIfAbsent(url, bytes);
    throw Error(code, "no reply");
  }
  storage::ObjectInfo Stat(const std::string& url) override { return real_.Stat(url); }
  std::string Get(const std::string& url) override { return real_.Get(url); }
  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override {
    real_.ReadAt(url, offset, into);
  }
  void Put(const std::string& url, std::string_view bytes) override { real_.Put(url, bytes); }
  std::unique_ptr<storage::Upload> StartUpload(const std::string& url) override {
    return real_.StartUpload(url);
  }
  void Delete(const std::string& url) override { real_.Delete(url); }
  void List(const std::string& url,
            const std::function<bool(const storage::ObjectInfo&)>& visit) override {
    real_.List(url, visit);
  }

  bool arrives = false;
  Code code = Code::kUnavailable;

 private:
  storage::ObjectStore& real_;
};

class FolderCatalog : public CatalogFixture {
 protected:
  std::unique_ptr<Catalog> Connect() override { return OpenFolderCatalog(env, kTable, "s3://b/t"); }
  void SetUp() override {
    CatalogFixture::SetUp();
    Make(*catalog, {Create("t", "s3://b/t")});
  }
};

TEST_F(FolderCatalog, NumbersItsVersionsAndKeepsTheHint) {
  SnapshotEdit edit = Append("t");
  edit.set_properties = {{"write.metadata.compression-codec", "gzip"}};
  EXPECT_EQ(Make(*catalog, {edit}).at(0)->file, "s3://b/t/metadata/v2.gz.metadata.json");
  EXPECT_EQ(store.Get("s3://b/t/metadata/version-hint.text"), "2");
  EXPECT_EQ(CountFiles("t"), 2);
}

TEST_F(FolderCatalog, TellsTheThreeOutcomesApart) {
  FlakyStore flaky(store);
  const auto remote = OpenFolderCatalog({flaky, clock, random, memory, 2}, kTable, "s3://b/t");
  EXPECT_THAT([&] { Make(*remote, {Append("t")}); }, ThrowsError(Code::kUnknownOutcome));
  const std::set<std::string> files = store.Urls();
  flaky.code = Code::kDenied;
  EXPECT_THAT([&] { Make(*remote, {Append("t")}); }, ThrowsError(Code::kDenied));
  EXPECT_EQ(store.Urls(), files);

  flaky.code = Code::kUnavailable;
  flaky.arrives = true;
  int attempts = 0;
  Make(*remote, {Append("t")}, {.precondition = [&] {
    if (attempts++ == 0) Make(*catalog, {Append("t")});
  }});
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(CountFiles("t"), 3);
}

TEST_F(FolderCatalog, DoesNotTakeADeletedNumberForAWin) {
  SnapshotEdit edit = Append("t");
  edit.set_properties = {{"write.metadata.delete-after-commit.enabled", "true"},
                         {"write.metadata.previous-versions-max", "1"}};
  Make(*catalog, {edit});
  int attempts = 0;
  Make(*catalog, {Append("t")}, {.precondition = [&] {
    for (int i = attempts++ == 0 ? 4 : 0; i > 0; --i) Make(*Connect(), {Append("t")});
  }});
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(CountFiles("t"), 7);
  EXPECT_FALSE(store.Urls().contains("s3://b/t/metadata/v3.metadata.json"));
}

TEST_F(FolderCatalog, RefusesWritesThatItsReadersWouldMiss) {
  const std::string first = "s3://b/t/metadata/v1.metadata.json";
  store.Put("s3://b/copy/metadata/v1.metadata.json", store.Get(first));
  Make(*CatalogFixture::Connect(), {Create("t", "s3://b/owned")});
  for (const auto& [url, cause] :
       {std::pair(first.c_str(), "one metadata file"), std::pair("s3://b/copy", "a copy"),
        std::pair("s3://b/owned", "a catalog owns it")}) {
    const auto other = OpenFolderCatalog(env, kTable, url);
    EXPECT_THAT([&] { Make(*other, {Append("t")}); }, ThrowsError(Code::kDenied, cause));
  }
  SnapshotEdit edit = Append("t");
  edit.set_properties = {{"write.metadata.path", "s3://b/elsewhere"}};
  EXPECT_THAT([&] { Make(*catalog, {edit}); }, ThrowsError(Code::kInvalid, "no other location"));
}

}  // namespace
}  // namespace tarn::catalog
