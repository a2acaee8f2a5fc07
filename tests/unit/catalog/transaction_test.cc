#include "catalog/transaction.h"

#include "catalog/catalog_fixture.h"
#include "iceberg/definition_change.h"
#include "support/forwarding_catalog.h"

namespace tarn::catalog {
namespace {

using iceberg::Alteration;
using std::chrono::hours;
using testing::ElementsAre;

const TableName kTable{"db", "a"};

Alteration AddInt(const std::string& name) {
  return iceberg::AddColumn{.field = iceberg::Column(0, name, "int")};
}

class Transactions : public CatalogFixture {
 protected:
  void SetUp() override {
    CatalogFixture::SetUp();
    first = Make(*catalog, {Create("a")}).at(0)->current_snapshot_id().value();
    files_before = store.Urls();
  }

  void Stage(Transaction& transaction, const SnapshotEdit& edit) {
    const std::string& data = edit.added_files.at(0).path;
    store.Put(data, "rows");
    transaction.Stage(std::make_unique<iceberg::SnapshotChange>(edit), {data});
  }
  void Alter(Transaction& transaction, const Alteration& alteration) {
    transaction.Stage(iceberg::AlterTable(env, kTable, {alteration}, *transaction.Load(kTable)));
  }
  void AlterNow(const Alteration& alteration) {
    Transaction transaction(env, *catalog);
    Alter(transaction, alteration);
    transaction.Commit();
  }
  size_t NewFiles() { return store.Urls().size() - files_before.size(); }

  iceberg::SnapshotId first{};
  std::set<std::string> files_before;
};

TEST_F(Transactions, ReadTheirOwnWritesAndCommitThemWithoutRewriting) {
  Transaction transaction(env, *catalog);
  Stage(transaction, Append("a"));
  Alter(transaction, AddInt("x"));
  Stage(transaction, Append("a"));
  Stage(transaction, Create("b"));
  EXPECT_EQ(CountFiles(transaction.Load(kTable)), 3);
  EXPECT_EQ(CountFiles(transaction.LoadCommitted(kTable)), 1);
  EXPECT_THAT(transaction.ListTables("db"), ElementsAre("a", "b"));
  EXPECT_THAT(catalog->ListTables("db"), ElementsAre("a"));

  store.gets = store.puts = 0;
  transaction.Commit();
  EXPECT_EQ(store.gets, 0);
  EXPECT_EQ(store.puts, 2);
  EXPECT_EQ(CountFiles("a"), 3);
  EXPECT_EQ(CountFiles("b"), 1);
  EXPECT_EQ(catalog->Load(kTable)->metadata_log.size(), 1);
}

TEST_F(Transactions, AreMadeAgainOnTopOfOtherWriters) {
  {
    Transaction transaction(env, *catalog);
    Stage(transaction, Append("a"));
    Alter(transaction, AddInt("x"));
    Stage(transaction, Append("a"));
    Alter(transaction, iceberg::PutRef{.name = "audit", .tag = true});
    Make(*Connect(), {Append("a")});
    EXPECT_EQ(CountFiles(transaction.Load(kTable)), 3);
    transaction.Commit();
  }
  const MetadataPtr table = catalog->Load(kTable);
  EXPECT_EQ(CountFiles(table), 4);
  EXPECT_EQ(table->FindHead("audit"), table->current_snapshot());
  EXPECT_EQ(table->last_sequence_number, 4);
  // Two data files, a manifest and a list for each of three snapshots, and two metadata files.
  EXPECT_EQ(NewFiles(), 2 + 6 + 2);
}

TEST_F(Transactions, EnterHistoryAtTheirCommitWithTheirLastSnapshot) {
  const int64_t start_ms = iceberg::NowMs(clock);
  Transaction transaction(env, *catalog);
  Stage(transaction, Append("a"));
  Stage(transaction, Append("a"));
  clock.Advance(hours(1));
  transaction.Commit();
  const MetadataPtr table = catalog->Load(kTable);
  EXPECT_EQ(table->snapshot_log.size(), 2);
  EXPECT_EQ(table->SnapshotAt(start_ms + 3'599'999).id, first);
  EXPECT_EQ(table->SnapshotAt(start_ms + 3'600'000).id, table->current_snapshot_id());
  EXPECT_EQ(table->snapshots.at(1)->timestamp_ms, start_ms + 3'599'999);

  clock.Advance(hours(1));
  AlterNow(iceberg::SetCurrentSnapshot{first, true});
  EXPECT_NE(catalog->Load(kTable)->SnapshotAt(start_ms + 7'199'999).id, first);
  EXPECT_EQ(catalog->Load(kTable)->SnapshotAt(start_ms + 7'200'000).id, first);
}

TEST_F(Transactions, LeaveNothingWhenAbandonedOrRefused) {
  {
    Transaction transaction(env, *catalog);
    EXPECT_THAT([&] { Stage(transaction, Append("absent")); }, ThrowsError(Code::kNotFound));
    EXPECT_TRUE(transaction.empty());
    Stage(transaction, Append("a"));
    Stage(transaction, Create("b"));
  }
  EXPECT_EQ(store.Urls(), files_before);
}

TEST_F(Transactions, ConflictWithAnotherChangeOfTheSameDefinition) {
  for (const char* theirs : {"x", "y"}) {
    {
      Transaction transaction(env, *catalog);
      Alter(transaction, AddInt(std::string(theirs) == "x" ? "x" : "z"));
      Stage(transaction, Append("a"));
      AlterNow(AddInt(theirs));
      files_before = store.Urls();
      EXPECT_THAT([&] { transaction.Commit(); }, ThrowsError(Code::kConflict, "db.a"));
    }
    EXPECT_EQ(store.Urls().size(), files_before.size() - 3);
    EXPECT_EQ(CountFiles("a"), 1);
  }
}

TEST_F(Transactions, NeverRollBackWhatTheyHaveNotSeen) {
  for (const bool own_snapshot : {true, false}) {
    Transaction transaction(env, *catalog);
    if (own_snapshot) Stage(transaction, Append("a"));
    Alter(transaction, iceberg::SetCurrentSnapshot{first, true});
    Make(*Connect(), {Append("a")});
    EXPECT_THAT([&] { transaction.Commit(); }, ThrowsError(Code::kConflict));
  }
  EXPECT_EQ(CountFiles("a"), 3);
}

TEST_F(Transactions, ConflictWithADropOrARename) {
  Transaction renamed(env, *catalog);
  Transaction recreated(env, *catalog);
  Stage(renamed, Append("a"));
  Stage(recreated, Append("a"));
  catalog->RenameTable(kTable, {"db", "b"});
  EXPECT_THAT([&] { renamed.Commit(); }, ThrowsError(Code::kConflict, "dropped or renamed"));
  Make(*catalog, {Create("a")});
  EXPECT_THAT([&] { recreated.Commit(); }, ThrowsError(Code::kConflict, "dropped or renamed"));
  EXPECT_EQ(CountFiles("a"), 1);
}

// The reply is lost. The request arrives at once, or only at deliver().
class Silent : public test::ForwardingCatalog {
 public:
  using ForwardingCatalog::ForwardingCatalog;

  CommitResult Commit(const std::vector<iceberg::TableCommit>& commits,
                      const Precondition& /*precondition*/) override {
    deliver = [this, commits] { return real_.Commit(commits, {}); };
    if (delayed) return {};
    return {.offered_files = {deliver().tables.at(0)->file}};
  }

  bool delayed = false;
  std::function<CommitResult()> deliver;
};

TEST_F(Transactions, DeleteNothingAfterAnUnknownOutcome) {
  Silent silent(*catalog);
  silent.delayed = true;
  const SnapshotEdit edit = Append("a");
  {
    Transaction transaction(env, silent);
    Stage(transaction, edit);
    EXPECT_THAT([&] { transaction.Commit(); }, ThrowsError(Code::kUnknownOutcome));
  }
  silent.deliver();
  EXPECT_EQ(CountFiles("a"), 2);
  EXPECT_EQ(store.Get(edit.added_files.at(0).path), "rows");
}

TEST_F(Transactions, RecogniseAnAlterationByItsMetadataFile) {
  Silent silent(*catalog);
  Transaction transaction(env, silent);
  Alter(transaction, AddInt("x"));
  transaction.Commit();
  EXPECT_EQ(catalog->Load(kTable)->schema().fields.size(), 2);
}

}  // namespace
}  // namespace tarn::catalog
