#include "iceberg/fixture.h"
#include "iceberg/manifest_cache.h"

namespace tarn::iceberg {
namespace {

using table::DataFile;
using table::FieldId;
using table::Literal;
using testing::ElementsAre;
using Op = table::Predicate::Op;

DataFile DeletesBetween(const std::string& lower, const std::string& upper,
                        const std::string& path) {
  return {.content = table::FileContent::kPositionDeletes,
          .path = path,
          .stats = {{table::kDeletePathId, {.lower = lower, .upper = upper}}}};
}

DataFile Holding(DataFile file, int32_t id, const std::string& value, int64_t nulls = 0) {
  file.stats[FieldId{id}] = {.nulls = nulls, .lower = value, .upper = value};
  return file;
}

class Scan : public TableFixture {
 protected:
  void SetUp() override { Create({{Column(1, "k", "string"), Column(2, "v", "string")}}); }

  void Repartition(int32_t id, std::vector<PartitionField> fields) {
    Update({.updates = {AddSpec{{id, std::move(fields)}}, SetDefaultSpec{id}}});
  }
};

TEST_F(Scan, PositionDeletesReachTheirOwnSnapshotAndEqualityDeletesDoNot) {
  Add({Data("a")});
  Add({Data("b"), DeletesBetween("a", "z", "pos"), EqualityDeletes("eq")});
  Add({Data("c")});
  EXPECT_THAT(Planned(), ElementsAre("a -eq -pos", "b -pos", "c"));
}

TEST_F(Scan, PathBoundsNarrowPositionDeletesUnlessInverted) {
  Add({Data("a"), Data("b"), Data("c")});
  Add({DeletesBetween("a", "b", "ab"), DeletesBetween("c", "c", "cc"), DeletesOf("b", "ref"),
       DeletesBetween("c", "a", "inverted")});
  EXPECT_THAT(Planned(), ElementsAre("a -ab -inverted", "b -ab -inverted -ref", "c -cc -inverted"));
}

TEST_F(Scan, ADeleteMayNameItsFileWithAHostThatTheManifestLacks) {
  Add({Data("/t/a"), DeletesBetween("hdfs://h:1/t/a", "hdfs://h:1/t/a", "one"),
       DeletesBetween("hdfs://h:1/t/a", "hdfs://h:1/t/b", "two")});
  EXPECT_THAT(Planned(), ElementsAre("/t/a -one -two"));
}

TEST_F(Scan, DeletesStayInTheirSpecAndPartition) {
  Add({Data("old")});
  Repartition(1, {PartitionBy(2, "identity")});
  Add({In(Data("x"), 1, {"x"}), In(Data("null"), 1, {Literal()})});
  Repartition(2, {PartitionBy(2, "truncate[1]", 1001)});
  Add({In(Data("x2"), 2, {"x"})});
  Add({EqualityDeletes("global"), DeletesBetween("a", "z", "pos0"),
       In(DeletesBetween("a", "z", "pos1"), 1, {"x"}), In(EqualityDeletes("eq1"), 1, {Literal()})});
  EXPECT_THAT(Planned(), ElementsAre("null -eq1 -global", "old -global -pos0", "x -global -pos1",
                                     "x2 -global"));
  Edit({.remove_all_files = true});
  EXPECT_THAT(Planned(), testing::IsEmpty());
}

TEST_F(Scan, OnlyTheComparedColumnsRuleOutAnEqualityDelete) {
  Add({Holding(Holding(Data("a"), 1, "a"), 2, "old"), Holding(Data("b"), 1, "b", 1)});
  Add({Holding(Holding(EqualityDeletes("of_a"), 1, "a"), 2, "new"),
       Holding(EqualityDeletes("of_null"), 1, "z", 1)});
  EXPECT_THAT(Planned({.op = Op::kEq, .field = FieldId{2}, .values = {"old"}}),
              ElementsAre("a -of_a -of_null", "b -of_null"));
}

TEST_F(Scan, EqualityDeletesOutliveTheirColumn) {
  Add({Data("a")});
  Add({EqualityDeletes("eq")});
  Edit({.schema = table::Schema{{Column(2, "v", "string")}}});
  EXPECT_EQ(Plan().at(0).equality_fields.at(0).name, "k");
}

TEST_F(Scan, SkipsManifestsByTheirSummaries) {
  Repartition(1, {PartitionBy(1, "identity")});
  for (const char* key : {"a", "b", "c"}) Add({In(Data(key), 1, {key})});
  store.gets = 0;
  EXPECT_THAT(Planned({.op = Op::kEq, .field = FieldId{1}, .values = {"b"}}), ElementsAre("b"));
  EXPECT_EQ(store.gets, 2);
}

TEST_F(Scan, ReadsButDoesNotWriteAnUnknownTransform) {
  Repartition(1, {PartitionBy(1, "bucket[1000]")});
  Add({In(Data("a"), 1, {int64_t{1}})});
  Metadata changed = *metadata;
  changed.specs.at(1).fields.at(0).transform = ParseTransform("zorder");
  metadata = std::make_shared<Metadata>(changed);
  EXPECT_THAT(Planned({.op = Op::kEq, .field = FieldId{1}, .values = {"b"}}), ElementsAre("a"));
  EXPECT_THAT([&] { Add({In(Data("b"), 1, {"?"})}); }, ThrowsError(Code::kUnsupported, "zorder"));
}

TEST_F(Scan, KeepsTimesThatOldJavaStoredOneTooHigh) {
  Create({{Column(1, "ts", "timestamp")}}, {PartitionBy(1, "day")});
  Add({In(Data("late"), 0, {int64_t{0}})});
  for (const Op op : {Op::kEq, Op::kLe, Op::kLt}) {
    EXPECT_THAT(Planned({.op = op, .field = FieldId{1}, .values = {int64_t{-5}}}),
                ElementsAre("late"));
  }
}

TEST_F(Scan, ReadsACopyWhereItNowLies) {
  Edit({.added_files = {Data("s3a://b/t/data/a"), DeletesOf("s3a://b/t/data/a", "s3://b/t/d")},
        .set_properties = {{"schema.name-mapping.default", R"([{"field-id":1,"names":["k"]}])"}}});
  for (const std::string& url : store.Urls()) store.Put("/copy" + url.substr(8), store.Get(url));
  store.Put("/copy/m.json", ToJson(*metadata));
  const table::ScanTask task =
      OpenTable(env, "/copy/m.json", {.moved_to = "/copy/"})->PlanScan({}).at(0);
  EXPECT_EQ(task.file.path, "/copy/data/a");
  EXPECT_EQ(task.recorded_path, "s3a://b/t/data/a");
  EXPECT_EQ(task.deletes.own().at(0)->path, "/copy/d");
  EXPECT_EQ(task.name_mapping->at(0).id, FieldId{1});

  Add({Data("s3://b/t2/a")});
  EXPECT_THAT([&] { Table(env, metadata, {.moved_to = "s3://b/t"}).PlanScan({}); },
              ThrowsError(Code::kInvalid, "s3://b/t2/a is outside"));
}

TEST_F(Scan, ReadsAnOlderSnapshot) {
  const SnapshotId first = Add({Data("a", 5)}).id;
  Add({Data("b"), DeletesOf("a", "d")});
  const Table old(env, metadata, {.snapshot_id = first});
  EXPECT_EQ(old.PlanScan({}).size(), 1);
  EXPECT_EQ(old.EstimateRows(), 5);
  EXPECT_NE(old.Identity(), Table(env, metadata).Identity());
  EXPECT_THAT([&] { Table(env, metadata, {.snapshot_id = SnapshotId{1}}); },
              ThrowsError(Code::kNotFound, "no snapshot 1"));
}

TEST_F(Scan, CountsRowsOnlyWhereThatIsExact) {
  Add({Data("a", 5), Data("b", 2)});
  Edit({.removed_data_files = {Data("b", 2)}});
  EXPECT_EQ(Table(env, metadata).CountRows(), 5);
  Add({DeletesOf("a", "d")});
  EXPECT_EQ(Table(env, metadata).CountRows(), std::nullopt);
  EXPECT_EQ(Table(env, metadata).CountFiles(), 1);
}

TEST_F(Scan, SumsWhatEveryFileStates) {
  const table::Type narrow{table::TypeKind::kInt};
  const table::Type wide{table::TypeKind::kLong};
  const auto file = [](int64_t lower, int64_t upper, const table::Type& type) {
    DataFile data = Data(std::to_string(lower), 2);
    data.stats[FieldId{1}] = {
        {}, 2, 0, {}, ToBytes(Literal(lower), type), ToBytes(Literal(upper), type)};
    return data;
  };
  Create({{Column(1, "i", "int"), Column(2, "s", "string")}});
  DataFile nulls = Holding(Data("nulls", 2), 2, "m");
  nulls.stats[FieldId{1}] = {.values = 2, .nulls = 2};
  Add({Holding(file(-7, 3, narrow), 2, "a"), nulls});
  Edit({.schema = table::Schema{
            {Column(1, "i", "long"), Column(2, "s", "string"), Column(3, "n", "string")}}});
  DataFile last = Holding(Holding(file(0, INT64_MAX, wide), 2, "z"), 3, "x");
  last.stats[FieldId{2}].lower.reset();
  Add({last});
  const std::map<FieldId, table::ColumnStats> expected = {
      {FieldId{1},
       {{}, 6, 2, {}, ToBytes(Literal(int64_t{-7}), wide), ToBytes(Literal(INT64_MAX), wide)}},
      {FieldId{2}, {.nulls = 0, .upper = "z"}}};
  EXPECT_TRUE(Table(env, metadata).Statistics() == expected);

  Add(std::vector(10'000, file(1, 2, wide)));
  store.gets = 0;
  EXPECT_THAT(Table(env, metadata).Statistics(), testing::IsEmpty());
  EXPECT_EQ(store.gets, 1);
}

TEST_F(Scan, ACacheServesItsOwnStoreAndStaysInItsBounds) {
  const auto cache = std::make_shared<ManifestCache>();
  const auto gets = [&](const std::shared_ptr<ManifestCache>& used) {
    store.gets = 0;
    const Table table(env, metadata, {.cache = used});
    table.Statistics();
    EXPECT_EQ(table.CountFiles(), std::ssize(table.PlanScan({})));
    return store.gets;
  };
  Add({Data("a")});
  EXPECT_EQ(gets(cache), 2);
  EXPECT_EQ(gets(cache), 0);
  Add({Data("b")});
  EXPECT_EQ(gets(cache), 2);
  const auto small = std::make_shared<ManifestCache>(5000);
  gets(small);
  EXPECT_GT(gets(small), 0);
  World other;
  EXPECT_THAT([&] { Table(other.env, metadata, {.cache = cache}).PlanScan({}); },
              ThrowsError(Code::kNotFound, "snap-"));
}

TEST_F(Scan, TasksShareTheDeletesThatNameSeveralFiles) {
  for (const std::string name : {"a", "b", "c"})
    Add({Data(name), DeletesBetween("a", "z", name + "d")});
  const std::vector<table::ScanTask> tasks = Plan();
  ASSERT_EQ(tasks.size(), 3);
  for (size_t i = 0; i < tasks.size(); ++i) {
    EXPECT_THAT(tasks[i].deletes.own(), testing::IsEmpty());
    EXPECT_EQ(tasks[i].deletes.shared().files, tasks[0].deletes.shared().files);
    EXPECT_EQ(table::ParseScanTask(Serialize(tasks[i])).deletes.own().size(), 3 - i);
  }
}

}  // namespace
}  // namespace tarn::iceberg
