#include <atomic>

#include "base/parallel.h"
#include "catalog/catalog_fixture.h"
#include "catalog/table_folder.h"
#include "db/connection.h"

namespace tarn::catalog {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Opener = std::unique_ptr<Catalog> (*)(const storage::Env&, const std::filesystem::path&);

class CatalogContract : public CatalogFixture, public testing::WithParamInterface<Opener> {
 protected:
  std::unique_ptr<Catalog> Connect() override { return GetParam()(env, file); }

  iceberg::TableCommit Prepare(const SnapshotEdit& edit) {
    std::vector<std::string> written;
    return iceberg::SnapshotChange(edit).Prepare(env, catalog->Load(edit.table).get(), written);
  }
};

INSTANTIATE_TEST_SUITE_P(Sqlite, CatalogContract, testing::Values(&OpenSqliteCatalog));

// The part that holds for a catalog of one table too.
class TableContract : public CatalogContract {};

std::unique_ptr<Catalog> OpenFolder(const storage::Env& env,
                                    const std::filesystem::path& /*file*/) {
  return OpenFolderCatalog(env, {"db", "t"}, "s3://b/t");
}

INSTANTIATE_TEST_SUITE_P(All, TableContract, testing::Values(&OpenSqliteCatalog, &OpenFolder));

TEST_P(TableContract, SecondWriterFromSameBaseLoses) {
  for (const bool create : {true, false}) {
    const auto first = Prepare(create ? Create("t", "s3://b/t") : Append("t"));
    const auto second = Prepare(create ? Create("t", "s3://b/t") : Append("t"));
    ASSERT_EQ(catalog->Commit({first}, {}).outcome, Outcome::kWon);
    EXPECT_EQ(Connect()->Commit({second}, {}).outcome, Outcome::kLost);
  }
  EXPECT_EQ(CountFiles("t"), 2);
}

TEST_P(TableContract, RacingWritersLoseNothingAndLeaveAViewAsItWas) {
  constexpr size_t kWriters = 8;
  Make(*catalog, {Create("t", "s3://b/t")});
  const std::shared_ptr<const View> view = catalog->CurrentView();
  ParallelFor(kWriters, kWriters, [&](size_t /*writer*/) {
    for (int i = 0; i < 3; ++i) Make(*Connect(), {Append("t")});
  });
  EXPECT_EQ(CountFiles("t"), 1 + (3 * kWriters));
  EXPECT_EQ(CountFiles(view->Load({"db", "t"})), 1);
}

TEST_P(CatalogContract, ListsNamespacesAndTablesByExactName) {
  EXPECT_THAT(catalog->ListNamespaces(), IsEmpty());
  EXPECT_TRUE(catalog->CreateNamespace("it's %"));
  EXPECT_FALSE(catalog->CreateNamespace("it's %"));
  Make(*catalog, {Create("t"), Create("T"), Create("a.b'; --")});
  EXPECT_FALSE(catalog->CreateNamespace("db"));
  EXPECT_THAT(Connect()->ListNamespaces(), ElementsAre("db", "it's %"));
  EXPECT_THAT(Connect()->ListTables("db"), ElementsAre("T", "a.b'; --", "t"));
  EXPECT_THAT(catalog->ListTables("d"), IsEmpty());
  EXPECT_EQ(catalog->Load({"db", "absent"}), nullptr);
  EXPECT_EQ(catalog->CurrentView()->Load({"DB", "t"}), nullptr);
}

TEST_P(CatalogContract, ARaceLostAtTheLastMomentChangesNoTable) {
  Make(*catalog, {Create("a"), Create("b")});
  const auto interfere = [&] { Make(*Connect(), {Append("b")}); };
  const CommitResult result = catalog->Commit(
      {Prepare(Append("a")), Prepare(Create("new")), Prepare(Append("b"))}, interfere);
  EXPECT_EQ(result.outcome, Outcome::kLost);
  EXPECT_EQ(CountFiles("a"), 1);
  EXPECT_EQ(CountFiles("b"), 2);
  EXPECT_EQ(catalog->Load({"db", "new"}), nullptr);
}

TEST_P(CatalogContract, AViewStaysAtItsInstantAndReadsLazily) {
  Make(*catalog, {Create("a"), Create("b")});
  const std::unique_ptr<Catalog> other = Connect();
  store.gets = 0;
  const std::shared_ptr<const View> view = other->CurrentView();
  EXPECT_EQ(store.gets, 0);
  Make(*catalog, {Append("a"), Append("b"), Create("c")});
  EXPECT_EQ(CountFiles(view->Load({"db", "b"})), 1);
  EXPECT_THAT(view->ListTables("db"), ElementsAre("a", "b"));
}

TEST_P(CatalogContract, RacingWritersLoseNothingAndReadersSeeWholeCommits) {
  constexpr size_t kWriters = 3;
  constexpr size_t kCommits = 15;
  Make(*catalog, {Create("a"), Create("b")});
  std::atomic<size_t> done = 0;
  ParallelFor(kWriters + 1, kWriters + 1, [&](size_t thread) {
    const std::unique_ptr<Catalog> own = Connect();
    if (thread < kWriters) {
      const std::shared_ptr<void> finish(nullptr, [&](void*) { ++done; });
      for (size_t i = 0; i < kCommits; ++i) {
        Make(thread == 0 ? *own : *catalog, {Append("a"), Append("b")}, {.max_attempts = 1000});
      }
    }
    while (done < kWriters) {
      const std::vector<MetadataPtr> both = own->LoadAll({{"db", "a"}, {"db", "b"}});
      ASSERT_EQ(both[0]->snapshots.size(), both[1]->snapshots.size());
      const std::shared_ptr<const View> view = own->CurrentView();
      ASSERT_EQ(view->Load({"db", "a"})->snapshots.size(),
                view->Load({"db", "b"})->snapshots.size());
    }
  });
  EXPECT_EQ(CountFiles("a"), 1 + (kWriters * kCommits));
  EXPECT_EQ(CountFiles("b"), 1 + (kWriters * kCommits));
  // A manifest, a list and a metadata file for each commit: lost attempts left nothing.
  EXPECT_EQ(store.Urls().size(), 2 * 3 * (1 + (kWriters * kCommits)));
}

TEST_P(CatalogContract, RefusesOverlappingLocations) {
  Make(*catalog, {Create("t", "s3://b/w/t"), Create("local", "file:///w/t")});
  const std::set<std::string> before = store.Urls();
  for (const char* location :
       {"s3://b/w/t/", "s3a://b/w/t/x", "s3://b/w", "/w/x/../t", "file:/w"}) {
    EXPECT_THAT([&] { Make(*catalog, {Create("u", location)}); },
                ThrowsError(Code::kInvalid, "overlaps that of table db."))
        << location;
  }
  EXPECT_THAT(([&] { Make(*catalog, {Create("u", "s3://b/x"), Create("v", "s3://b/x/y")}); }),
              ThrowsError(Code::kInvalid, "overlaps"));
  EXPECT_EQ(store.Urls(), before);

  SnapshotEdit apart = Create("t2", "s3://b/w/t2");
  apart.set_properties = {{"write.metadata.path", "s3://b/metadata"}};
  Make(*catalog, {apart});
  Make(*catalog, {Create("t3", "s3://b/w/t3"), Create("t4", "s3://c/w/t")});
  EXPECT_THAT(catalog->ListTables("db"), ElementsAre("local", "t", "t2", "t3", "t4"));
}

TEST_P(CatalogContract, KeepsANamespaceUntilItIsDropped) {
  const iceberg::Properties properties{{"comment", "it's"}, {"location", "s3://b/db"}};
  EXPECT_TRUE(catalog->CreateNamespace("db", properties));
  EXPECT_FALSE(catalog->CreateNamespace("db", {{"comment", "other"}}));
  Make(*catalog, {Create("t")});
  EXPECT_THAT([&] { catalog->DropNamespace("db"); }, ThrowsError(Code::kInvalid, "its table t"));
  catalog->DropTable({"db", "t"});
  EXPECT_EQ(Connect()->NamespaceProperties("db"), properties);
  EXPECT_TRUE(catalog->DropNamespace("db"));
  EXPECT_FALSE(catalog->DropNamespace("db"));
  EXPECT_THAT(catalog->ListNamespaces(), IsEmpty());
}

TEST_P(CatalogContract, RenamesDropsAndRegistersWithoutTouchingFiles) {
  const MetadataPtr table = Make(*catalog, {Create("a"), Create("b")}).at(0);
  const std::set<std::string> files = store.Urls();
  const TableName a{"db", "a"};
  const TableName b{"db", "b"};
  const TableName moved{"other", "c"};
  EXPECT_THAT([&] { catalog->RenameTable(a, b); }, ThrowsError(Code::kExists, "db.b"));
  catalog->RenameTable(a, moved);
  EXPECT_THAT([&] { catalog->RenameTable(a, b); }, ThrowsError(Code::kNotFound, "db.a"));
  EXPECT_THAT([&] { catalog->RegisterTable(a, table->file); },
              ThrowsError(Code::kInvalid, "overlaps that of table other.c"));
  EXPECT_EQ(catalog->DropTable(moved), table->file);
  EXPECT_EQ(catalog->DropTable(moved), std::nullopt);
  EXPECT_THAT([&] { catalog->RegisterTable(b, table->file); }, ThrowsError(Code::kExists));
  EXPECT_EQ(catalog->RegisterTable(a, table->file)->uuid, table->uuid);
  EXPECT_EQ(store.Urls(), files);

  const iceberg::TableCommit move{.table = b,
                                  .updates = {iceberg::SetLocation{table->location + "/b"}}};
  EXPECT_THAT([&] { catalog->Commit({move}, {}); }, ThrowsError(Code::kInvalid, "overlaps"));
  store.Put(table->file, "damaged");
  EXPECT_EQ(Connect()->DropTable(a), table->file);
}

using SqliteCatalog = CatalogFixture;

TEST_F(SqliteCatalog, TakesOverJavasOlderLayoutAndLeavesViewsAlone) {
  const std::string metadata_file = Make(*catalog, {Create("t")}).at(0)->file;
  file = folder.path() / "java.db";
  db::Connection java(file);
  java.Execute(
      "CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, "
      "previous_metadata_location, PRIMARY KEY (catalog_name, table_namespace, table_name))");
  java.Execute(
      "INSERT INTO iceberg_tables VALUES ('tarn', 'db', 't', ?1, NULL), "
      "('other', 'x', 'u', ?1, NULL)",
      {metadata_file});
  catalog = Connect();
  ASSERT_EQ(java.Query("SELECT iceberg_type FROM iceberg_tables").size(), 2);
  java.Execute("INSERT INTO iceberg_tables VALUES ('tarn', 'db', 'v', 'x', NULL, 'VIEW')");
  EXPECT_THAT(catalog->ListNamespaces(), ElementsAre("db"));
  EXPECT_THAT(catalog->ListTables("db"), ElementsAre("t"));
  EXPECT_THAT([&] { Make(*catalog, {Append("t"), Create("v")}); },
              ThrowsError(Code::kExists, "view"));
  EXPECT_THAT(([&] { catalog->RenameTable({"db", "t"}, {"db", "v"}); }),
              ThrowsError(Code::kExists, "view"));
  EXPECT_EQ(catalog->DropTable({"db", "v"}), std::nullopt);
  EXPECT_THAT(Make(*catalog, {Append("t")}).at(0)->file, testing::HasSubstr("/metadata/00001-"));
  EXPECT_EQ(CountFiles("t"), 2);
}

TEST(TableLocation, KeepsAnyNameSafe) {
  Random random(1);
  const auto location = [&](const std::string& space, const std::string& name) {
    const std::string url = NewTableLocation("s3://b/w/", {space, name}, random);
    return url.substr(0, url.size() - random.Uuid().size());
  };
  EXPECT_EQ(location("public", "order_items"), "s3://b/w/public/order_items-");
  EXPECT_EQ(location("..", "../a b%2F#?é"), "s3://b/w/x/a_b_2F_-");
  EXPECT_EQ(location("_hidden", std::string(1000, 'a')),
            "s3://b/w/hidden/" + std::string(64, 'a') + "-");
}

}  // namespace
}  // namespace tarn::catalog
