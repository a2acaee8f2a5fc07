#include "iceberg/fixture.h"
#include "iceberg/manifest_reader.h"

namespace tarn::iceberg {
namespace {

using table::DataFile;
using table::FieldId;
using testing::ElementsAre;
using testing::IsSupersetOf;

DataFile At(DataFile file, int64_t key) { return In(std::move(file), 0, {key}); }

class RowChanges : public TableFixture {
 protected:
  void Start(int32_t format_version, const Properties& properties = {}) {
    Create({{Column(1, "k", "long")}}, {PartitionBy(1, "identity")}, properties, format_version);
  }

  void Upgrade(int32_t version) { Update({.updates = {UpgradeFormatVersion{version}}}); }

  // Of a statement that read the partition 1 of the table as it is now.
  ReadSet Read(bool no_new_data = false, bool no_new_deletes = false) {
    return {.since = metadata->current_snapshot_id(),
            .filter = {table::Predicate::Op::kEq, FieldId{1}, {int64_t{1}}},
            .no_new_data = no_new_data,
            .no_new_deletes = no_new_deletes};
  }

  // Whether `edit` can follow `other`. The table is left as it was.
  bool Follows(const SnapshotEdit& edit, const SnapshotEdit& other) {
    const MetadataPtr before = metadata;
    Edit(other);
    bool follows = true;
    try {
      Edit(edit);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::kConflict) << error.what();
      follows = false;
    }
    metadata = before;
    return follows;
  }

  std::map<std::string, std::optional<int64_t>> RowIds(const table::Predicate& filter = {}) {
    std::map<std::string, std::optional<int64_t>> ids;
    for (const table::ScanTask& task : Plan(filter)) ids[task.file.path] = task.file.first_row_id;
    return ids;
  }

  const DataFile a = At(Data("a", 10), 1);
  const DataFile b = At(Data("b", 20), 1);
  const DataFile c = At(Data("c", 30), 2);
};

TEST_F(RowChanges, RemovingAFileReadsAndRewritesOnlyItsManifests) {
  Start(2);
  Add({a, b, At(DeletesOf("a", "da"), 1), At(DeletesOf("b", "db"), 1)});
  Add({c, At(DeletesOf("c", "dc"), 2)});
  const ReadSet read = Read(true, true);
  store.gets = store.puts = 0;
  const Snapshot& snapshot = Edit({.removed_data_files = {a}, .read = read});
  EXPECT_EQ(store.gets, 3);
  EXPECT_EQ(store.puts, 3);
  EXPECT_EQ(snapshot.operation, "delete");
  EXPECT_THAT(snapshot.summary, IsSupersetOf(Properties{{"total-records", "50"},
                                                        {"total-files-size", "220"},
                                                        {"total-delete-files", "2"},
                                                        {"deleted-data-files", "1"},
                                                        {"changed-partition-count", "1"}}));
  EXPECT_THAT(Planned(), ElementsAre("b -db", "c -dc"));
  EXPECT_THAT([&] { Edit({.removed_data_files = {a}}); }, ThrowsError(Code::kConflict, "file a"));
}

TEST_F(RowChanges, AVectorTakesThePlaceOfOlderPositionDeletes) {
  Start(2);
  DataFile both = At(DeletesOf("", "both"), 1);
  both.referenced_data_file.reset();
  Edit({.added_files = {a, b, both, At(DeletesOf("a", "da"), 1)}, .referenced_data_files = {"a"}});
  EXPECT_THAT([&] { Add({At(VectorOf("a", "v"), 1)}); }, ThrowsError(Code::kInvalid, "v2"));
  Upgrade(3);
  EXPECT_THAT([&] { Add({both}); }, ThrowsError(Code::kConflict, "upgraded"));
  Add({At(VectorOf("a", "v0"), 1)});
  EXPECT_THAT(Planned(), ElementsAre("a -v0", "b -both"));
  Add({At(VectorOf("a", "v1"), 1), At(VectorOf("b", "v1", 9), 1)});
  EXPECT_THAT(Add({At(VectorOf("a", "v2"), 1)}).summary,
              IsSupersetOf(Properties{{"added-dvs", "1"},
                                      {"removed-dvs", "1"},
                                      {"total-delete-files", "3"},
                                      {"total-files-size", "216"}}));
  EXPECT_THAT(Planned(), ElementsAre("a -v2", "b -v1"));
  EXPECT_TRUE(*Plan().at(1).deletes.own().at(0) == At(VectorOf("b", "v1", 9), 1));
  Add({At(VectorOf("a", "astray"), 7)});
  EXPECT_THAT([&] { Plan(); }, ThrowsError(Code::kCorrupt, "two deletion vectors"));
}

TEST_F(RowChanges, RowsGetIdsOnceAndKeepThemAcrossUpgradesAndRewrites) {
  Start(1, {{"commit.manifest.min-count-to-merge", "3"}});
  Add({a, c, At(Data("gone"), 1)});
  EXPECT_EQ(Edit({.removed_data_files = {At(Data("gone"), 1)}}).sequence_number, 0);
  EXPECT_THAT([&] { Add({At(DeletesOf("a", "d"), 1)}); }, ThrowsError(Code::kInvalid, "v1"));
  Upgrade(2);
  Add({b, At(DeletesOf("a", "d"), 1)});
  Upgrade(3);
  EXPECT_THAT(Planned(), ElementsAre("a -d", "b", "c"));
  EXPECT_EQ(RowIds().at("a"), std::nullopt);

  std::map<std::string, std::optional<int64_t>> known;
  std::set<int64_t> used;
  for (int i = 0; i < 30; ++i) {
    const std::vector<table::ScanTask> tasks = Plan();
    SnapshotEdit edit{
        .added_files = {At(Data(random.Uuid(), 2), i % 3), At(Data(random.Uuid(), 3), 1)}};
    if (i % 3 == 2) edit.removed_data_files = {tasks[random.Next() % tasks.size()].file};
    Edit(edit);
    for (const table::ScanTask& task : Plan()) {
      const auto [old, added] = known.emplace(task.file.path, task.file.first_row_id);
      ASSERT_EQ(old->second, task.file.first_row_id);
      for (int64_t row = 0; added && row < task.file.rows; ++row) {
        ASSERT_TRUE(used.insert(task.file.first_row_id.value() + row).second);
      }
    }
    ASSERT_LT(*used.rbegin(), metadata->next_row_id);
    ASSERT_THAT(known, IsSupersetOf(RowIds(Read().filter)));
  }
}

TEST_F(RowChanges, GoToTheirBranchAndNeverToATag) {
  Start(3);
  const SnapshotId first = Add({a}).id;
  Update({.updates = {SetSnapshotRef{"dev", {first}}, SetSnapshotRef{"old", {first, true}}}});
  Add({b});
  const SnapshotId head = Edit({.branch = "dev", .added_files = {c}}).id;
  EXPECT_THAT(Planned(), ElementsAre("a", "b"));
  EXPECT_EQ(metadata->FindHead("dev")->parent_id, first);
  EXPECT_EQ(Table(env, metadata, {.snapshot_id = head}).PlanScan({}).at(1).file.first_row_id, 30);
  EXPECT_THAT([&] { Edit({.branch = "old"}); }, ThrowsError(Code::kInvalid, "tag"));
  EXPECT_THAT([&] { Edit({.branch = "new"}); }, ThrowsError(Code::kNotFound, "branch"));
}

TEST_F(RowChanges, ConflictWithWhatTheyMayHaveHadToRead) {
  Start(2);
  Add({a, b, c});
  const SnapshotEdit compaction{
      .operation = "replace", .added_files = {At(Data("b2"), 1)}, .removed_data_files = {b}};
  const SnapshotEdit data{.read = Read(true, false)};
  const SnapshotEdit deletes{.read = Read(false, true)};
  SnapshotEdit partition{.read = Read(true, true)};
  partition.read->filter = {};
  partition.read->partitions.emplace().push_back({int64_t{1}});
  for (const SnapshotEdit& edit : {data, deletes, partition}) {
    const bool no_data = edit.read->no_new_data;
    const bool no_deletes = edit.read->no_new_deletes;
    EXPECT_NE(Follows(edit, {.added_files = {At(Data("n"), 1)}}), no_data);
    EXPECT_NE(Follows(edit, {.added_files = {At(DeletesOf("b", "d"), 1)}}), no_deletes);
    EXPECT_NE(Follows(edit, {.removed_data_files = {b}}), no_deletes);
    EXPECT_TRUE(Follows(
        edit, {.added_files = {At(Data("m"), 0), At(Data("n"), 2), At(EqualityDeletes("e"), 2)},
               .removed_data_files = {c}}));
    EXPECT_TRUE(Follows(edit, compaction));
  }
  partition.read->own = {Add({At(Data("own"), 1)}).id};
  EXPECT_TRUE(Follows(partition, {}));
}

TEST_F(RowChanges, ConflictWithDeletesThatTheyWouldUndo) {
  Start(2);
  Add({a, b});
  const SnapshotEdit rewrite{.removed_data_files = {a}, .read = Read()};
  const SnapshotEdit positions{.added_files = {At(DeletesOf("a", "d"), 1)}, .read = Read()};
  const SnapshotEdit vector{.added_files = {At(VectorOf("a", "v"), 1)}, .read = Read()};
  const SnapshotEdit equality{.added_files = {At(EqualityDeletes("e"), 1)}};
  EXPECT_FALSE(Follows(rewrite, positions));
  EXPECT_FALSE(Follows(rewrite, equality));
  EXPECT_FALSE(Follows(rewrite, rewrite));
  EXPECT_FALSE(Follows(positions, rewrite));
  EXPECT_TRUE(Follows(positions, positions));
  EXPECT_TRUE(Follows(rewrite, {.added_files = {At(DeletesOf("b", "d"), 1)}}));
  EXPECT_TRUE(Follows(rewrite, {.operation = "replace", .added_files = positions.added_files}));
  const MetadataPtr before = metadata;
  Edit(positions);
  Upgrade(3);
  EXPECT_FALSE(Follows(vector, {}));
  metadata = before;
  Upgrade(3);
  EXPECT_FALSE(Follows(vector, vector));
  EXPECT_FALSE(Follows(rewrite, vector));
  EXPECT_TRUE(Follows(vector, equality));
  EXPECT_TRUE(Follows(vector, {.added_files = {At(VectorOf("b", "w"), 1)}}));
}

TEST_F(RowChanges, NeedTheirHistoryAndASchemaThatFits) {
  Start(2);
  const SnapshotId first = Add({a}).id;
  Add({b});
  const SnapshotEdit rewrite{.removed_data_files = {a}, .read = Read()};
  const SnapshotEdit append{.added_files = {c}, .read = Read()};
  SnapshotEdit from_start{.read = Read(true)};
  from_start.read->since.reset();
  EXPECT_FALSE(Follows(from_start, {}));

  table::Field required = Column(1, "k", "long");
  required.required = true;
  EXPECT_FALSE(Follows(append, {.schema = table::Schema{{required}}, .remove_all_files = true}));
  EXPECT_TRUE(Follows(append, {.schema = table::Schema{{Column(1, "renamed", "long")}}}));

  const MetadataPtr before = metadata;
  const SnapshotId expired = Add({}).id;
  Add({});
  Metadata pruned = *metadata;
  std::erase_if(pruned.snapshots, [&](const auto& snapshot) { return snapshot->id == expired; });
  metadata = std::make_shared<Metadata>(pruned);
  EXPECT_FALSE(Follows(rewrite, {}));
  metadata = before;
  Update({.updates = {SetSnapshotRef{"main", {first}}}});
  EXPECT_FALSE(Follows(rewrite, {}));
  EXPECT_TRUE(Follows(append, {}));
  Edit({.remove_all_files = true, .read = append.read});
  EXPECT_THAT(Planned(), testing::IsEmpty());
}

}  // namespace
}  // namespace tarn::iceberg
