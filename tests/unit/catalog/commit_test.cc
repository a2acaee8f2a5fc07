#include "catalog/catalog_fixture.h"
#include "support/forwarding_catalog.h"

namespace tarn::catalog {
namespace {

// Stands between the commit loop and a catalog, as a network does.
class Unreliable : public test::ForwardingCatalog {
 public:
  using ForwardingCatalog::ForwardingCatalog;

  std::vector<MetadataPtr> LoadAll(const std::vector<TableName>& tables) override {
    if (down_after_commit && commits > 0) throw Error(Code::kUnavailable, "no connection");
    return real_.LoadAll(tables);
  }
  CommitResult Commit(const std::vector<iceberg::TableCommit>& tables,
                      const Precondition& precondition) override {
    ++commits;
    deliver = [this, tables, precondition] { real_.Commit(tables, precondition); };
    if (!delayed) deliver();
    return {.outcome = reply, .cause = "the reply was lost"};
  }

  Outcome reply = Outcome::kUnknown;
  bool delayed = false;  // The request arrives only at deliver().
  bool down_after_commit = false;
  std::function<void()> deliver;
  int commits = 0;
};

class CommitLoop : public CatalogFixture {
 protected:
  void SetUp() override {
    CatalogFixture::SetUp();
    Make(*catalog, {Create("a"), Create("b")});
    files_before = store.Urls();
  }

  std::set<std::string> files_before;
};

TEST_F(CommitLoop, CostsOneGetAndFourPuts) {
  SnapshotEdit edit = Append("a");
  edit.added_files.push_back(iceberg::DeletesOf("old", "deletes"));
  edit.expected = {catalog->Load(edit.table)->current_snapshot_id()};
  store.gets = store.puts = 0;
  const MetadataPtr result = Make(*catalog, {edit}).at(0);
  EXPECT_EQ(catalog->Load(edit.table), result);
  EXPECT_EQ(result->current_snapshot_id(), edit.snapshot_id);
  EXPECT_EQ(store.gets, 1);
  EXPECT_EQ(store.puts, 4);
}

TEST_F(CommitLoop, RetriesALostRaceButChecksConflictsAgain) {
  int swaps = 0;
  const CommitOptions interfere_once{.precondition = [&] {
    if (swaps++ == 0) Make(*Connect(), {Append("a")});
  }};
  Make(*catalog, {Append("a")}, interfere_once);
  EXPECT_EQ(swaps, 2);
  EXPECT_EQ(CountFiles("a"), 3);

  swaps = 0;
  SnapshotEdit edit = Append("a");
  edit.expected = {catalog->Load(edit.table)->current_snapshot_id()};
  EXPECT_THAT(([&] { Make(*catalog, {Append("b"), edit}, interfere_once); }),
              ThrowsError(Code::kConflict, "another writer changed table db.a"));
  EXPECT_EQ(CountFiles("b"), 1);
}

TEST_F(CommitLoop, FindsACommitWhoseReplyWasLostOrWrong) {
  size_t files = 1;
  for (const Outcome reply : {Outcome::kUnknown, Outcome::kLost}) {
    Unreliable network(*catalog);
    network.reply = reply;
    const std::vector<MetadataPtr> result = Make(network, {Append("a"), Append("b")});
    EXPECT_EQ(network.commits, 1);
    EXPECT_EQ(CountFiles(result.at(1)), ++files);
  }
}

TEST_F(CommitLoop, DeletesNothingWhileACommitMayYetArrive) {
  Unreliable network(*catalog);
  network.delayed = true;
  const SnapshotEdit edit = Append("a");
  EXPECT_THAT([&] { Make(network, {edit}); }, ThrowsError(Code::kUnknownOutcome, "reply was lost"));
  EXPECT_EQ(network.commits, 1);
  network.deliver();
  EXPECT_EQ(CountFiles("a"), 2);
  Make(*catalog, {edit});
  EXPECT_EQ(CountFiles("a"), 2);
}

TEST_F(CommitLoop, DeletesNothingWhenItCannotLook) {
  size_t files = 1;
  for (const Outcome reply : {Outcome::kUnknown, Outcome::kLost}) {
    Unreliable network(*catalog);
    network.reply = reply;
    network.down_after_commit = true;
    EXPECT_THAT([&] { Make(network, {Append("a")}); },
                ThrowsError(Code::kUnknownOutcome, "no connection"));
    EXPECT_EQ(CountFiles("a"), ++files);
  }
}

TEST_F(CommitLoop, GivesUpAtItsLimitOrWhenStopped) {
  Unreliable network(*catalog);
  network.reply = Outcome::kLost;
  network.delayed = true;
  EXPECT_THAT([&] { Make(network, {Append("a")}, {.max_attempts = 3}); },
              ThrowsError(Code::kConflict, "3 times"));
  EXPECT_EQ(network.commits, 3);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT([&] { Make(network, {Append("a")}, {.stop = stop.get_token()}); },
              ThrowsError(Code::kCancelled));
  EXPECT_EQ(store.Urls(), files_before);
}

TEST_F(CommitLoop, AFailedPreconditionLeavesNothing) {
  const CommitOptions options{.precondition = [] { throw Error(Code::kConflict, "lease lost"); }};
  EXPECT_THAT([&] { Make(*catalog, {Append("a")}, options); },
              ThrowsError(Code::kConflict, "lease lost"));
  EXPECT_EQ(store.Urls(), files_before);
  EXPECT_EQ(CountFiles("a"), 1);
}

TEST_F(CommitLoop, AFailureOfAnyWriteLeavesNothing) {
  for (int failing = 0; failing < 6; ++failing) {
    store.before_put = [failing, count = 0](const std::string& url) mutable {
      if (count++ == failing) throw Error(Code::kNoSpace, "cannot write {}", url);
    };
    EXPECT_THAT(([&] { Make(*catalog, {Append("a"), Append("b")}); }), ThrowsError(Code::kNoSpace));
    EXPECT_EQ(store.Urls(), files_before);
  }
  EXPECT_EQ(CountFiles("a") + CountFiles("b"), 2);
}

TEST_F(CommitLoop, NamesATableThatIsThereOrIsNot) {
  EXPECT_THAT([&] { Make(*catalog, {Create("a")}); }, ThrowsError(Code::kExists, "db.a"));
  EXPECT_THAT([&] { Make(*catalog, {Append("c")}); }, ThrowsError(Code::kNotFound, "db.c"));
}

class OldMetadata : public CommitLoop {
 protected:
  MetadataPtr AppendKeepingTwo(const std::string& deleting) {
    SnapshotEdit edit = Append("a");
    edit.set_properties = {{"write.metadata.delete-after-commit.enabled", deleting},
                           {"write.metadata.previous-versions-max", "2"}};
    return Make(*catalog, {edit}).front();
  }
};

TEST_F(OldMetadata, IsDeletedOnceOutOfTheLogIfTheTableAsks) {
  std::vector<bool> kept;
  std::vector<std::string> files;
  for (const char* deleting : {"false", "false", "false", "false", "true", "true"}) {
    files.push_back(AppendKeepingTwo(deleting)->file);
  }
  kept.reserve(files.size());
  for (const std::string& url : files) kept.push_back(store.Urls().contains(url));
  EXPECT_THAT(kept, testing::ElementsAre(true, false, false, true, true, true));
}

TEST_F(OldMetadata, OutlivesACommitThatFails) {
  const std::string oldest = AppendKeepingTwo("true")->file;
  for (int i = 0; i < 2; ++i) AppendKeepingTwo("true");
  for (const Code code : {Code::kUnknownOutcome, Code::kDenied}) {
    const CommitOptions failing{.precondition = [code] { throw Error(code, "no reply"); }};
    EXPECT_THAT([&] { Make(*catalog, {Append("a")}, failing); }, ThrowsError(code));
    EXPECT_TRUE(store.Urls().contains(oldest));
  }
}

TEST_F(OldMetadata, AViewThatNeedsItSaysSo) {
  const auto view = catalog->CurrentView();
  for (int i = 0; i < 3; ++i) AppendKeepingTwo("true");
  EXPECT_THAT([&] { view->Load({"db", "a"}); }, ThrowsError(Code::kConflict, "start again"));
}

TEST_F(OldMetadata, GivesWayInTheCacheToTheNewest) {
  const auto reader = Connect();
  const auto view = reader->CurrentView();
  view->Load({"db", "a"});
  AppendKeepingTwo("false");
  reader->Load({"db", "a"});
  store.gets = 0;
  view->Load({"db", "a"});
  EXPECT_EQ(store.gets, 1);
  reader->Load({"db", "a"});
  EXPECT_EQ(store.gets, 1);
}

}  // namespace
}  // namespace tarn::catalog
