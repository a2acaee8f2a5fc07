#include "base/parallel.h"
#include "scan/reader.h"
#include "support/errors.h"
#include "support/scan_fixture.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;

class FormatV3Test : public testing::Test, public ScanFixture {
 protected:
  std::vector<std::string> Rows(const table::ScanTask& task, const table::Schema& projection) {
    std::vector<std::string> rows;
    scan::Reader reader(env(), task, projection, deletes);
    while (const auto batch = reader.Next()) {
      std::ranges::move(RowsOf(*batch, projection), std::back_inserter(rows));
    }
    return rows;
  }

  // Data file i has lost `count` rows, from row i on, in steps of 3.
  std::vector<table::ScanTask> TasksWithVectors(int files, uint64_t count) const {
    std::map<std::string, std::vector<uint64_t>> positions;
    for (int i = 0; i < files; ++i) {
      for (uint64_t n = 0; n < count; ++n) positions[Format("/{:03}", i)].push_back(i + (3 * n));
    }
    std::vector<table::ScanTask> tasks;
    for (const Deletes& vector : DeleteByVectors(positions)) {
      tasks.push_back(
          {.file = {.path = vector->referenced_data_file.value()}, .deletes = {vector}});
    }
    return tasks;
  }

  const table::Schema numbers{{Optional(1, "n", "long")}};
  const table::Schema traced{
      {numbers.fields[0], table::LineageSchema().fields[0], table::LineageSchema().fields[1]}};
  scan::PositionDeletes deletes{env()};
};

TEST_F(FormatV3Test, VectorsOfOneFileTakeOneRequestAndStayApart) {
  for (const uint64_t count : {2, 20'000}) {
    const auto tasks = TasksWithVectors(30, count);
    const int64_t before = counters().gets;
    deletes.Prefetch(tasks);
    for (size_t i = 0; i < tasks.size(); ++i) {
      const roaring::Roaring64Map found = deletes.For(tasks[i]);
      EXPECT_EQ(found.minimum(), i);
      EXPECT_EQ(found.cardinality(), count);
    }
    EXPECT_EQ(counters().gets - before, 1);
  }
}

TEST_F(FormatV3Test, ManyThreadsReadVectorsOfOneFile) {
  const auto tasks = TasksWithVectors(30, 20'000);
  ParallelFor(tasks.size(), 8, [&](size_t i) { EXPECT_EQ(deletes.For(tasks[i]).minimum(), i); });
}

TEST_F(FormatV3Test, AVectorTakesThePlaceOfOlderDeleteFiles) {
  table::ScanTask task = Write(numbers, "[[0], [1], [2]]");
  task.deletes = {DeletePositions({{task.file.path, {0}}}),
                  DeleteByVectors({{task.file.path, {0, 2}}}).front()};
  env().store.Delete(task.deletes.own().front()->path);
  EXPECT_THAT(Rows(task, numbers), ElementsAre("1"));
}

TEST_F(FormatV3Test, AVectorMustBeWhatTheManifestSays) {
  const table::ScanTask task = TasksWithVectors(1, 5).front();
  const auto reading = [&](const auto& change) {
    table::DataFile vector = *task.deletes.own().front();
    change(vector);
    return [this, vector] {
      scan::PositionDeletes(env()).For({.deletes = {std::make_shared<table::DataFile>(vector)}});
    };
  };
  EXPECT_THAT(reading([](auto& v) { v.rows = 4; }), ThrowsError(Code::kCorrupt, "counts 4"));
  EXPECT_THAT(reading([](auto& v) { v.blob.reset(); }), ThrowsError(Code::kCorrupt, ".puffin"));
  EXPECT_THAT(reading([](auto& v) { ++v.blob->offset; }), ThrowsError(Code::kCorrupt, ".puffin"));
  EXPECT_THAT(reading([](auto& v) { --v.blob->length; }), ThrowsError(Code::kCorrupt, "length"));
  EXPECT_THAT(reading([](auto& v) { v.size_bytes = v.blob->length = 1 << 30; }),
              ThrowsError(Code::kCorrupt, "shorter"));
}

TEST_F(FormatV3Test, ACutOrAFlippedBitInAVectorIsAnErrorThatNamesItsFile) {
  const table::ScanTask task = TasksWithVectors(1, 5).front();
  const table::DataFile& vector = *task.deletes.own().front();
  const std::string whole = env().store.Get(vector.path);
  std::vector<std::string> damaged;
  for (size_t size = 0; size < whole.size(); size += 7) damaged.push_back(whole.substr(0, size));
  for (int64_t i = 0; i < vector.blob->length; ++i) {
    damaged.emplace_back(whole)[vector.blob->offset + i] ^= 1;
  }
  for (const std::string& bytes : damaged) {
    env().store.Put(vector.path, bytes);
    EXPECT_THAT([&] { deletes.For(task); }, ThrowsError(Code::kCorrupt, vector.path));
  }
}

TEST_F(FormatV3Test, RowsInheritTheLineageThatTheyLack) {
  table::ScanTask task =
      Write(traced, "[[0, 7, 2], [1, null, null], [2, 9, null], [3, null, null]]");
  task.deletes = {DeleteByVectors({{task.file.path, {1}}}).front()};
  task.sequence_number = 5;
  EXPECT_THAT(Rows(task, traced), ElementsAre("0,7,2", "2,9,null", "3,null,null"));
  task.file.first_row_id = 100;
  EXPECT_THAT(Rows(task, traced), ElementsAre("0,7,2", "2,9,5", "3,103,5"));
  EXPECT_THAT(RowsOf(*scan::ReadRows(env(), task, traced, std::vector<int64_t>{1, 2}), traced),
              ElementsAre("1,101,5", "2,9,5"));
}

TEST_F(FormatV3Test, AFileWithNoLineageColumnsInheritsAll) {
  table::ScanTask task = Write(numbers, "[[0], [1], [2]]", {.row_group_rows = 2});
  task.file.first_row_id = 10;
  task.sequence_number = 3;
  EXPECT_THAT(Rows(task, table::LineageSchema()), ElementsAre("10,3", "11,3", "12,3"));
}

TEST_F(FormatV3Test, StoredTasksKeepVectorsAndLineage) {
  table::ScanTask task = TasksWithVectors(1, 5).front();
  task.file.first_row_id = 10;
  task.sequence_number = 3;
  task.equality_fields = numbers.fields;
  task.equality_fields[0].initial_default = int64_t{4};
  const table::ScanTask parsed = table::ParseScanTask(table::Serialize(task));
  EXPECT_EQ(parsed.file, task.file);
  EXPECT_EQ(parsed.sequence_number, 3);
  EXPECT_EQ(parsed.equality_fields, task.equality_fields);
  EXPECT_EQ(*parsed.deletes.own().at(0), *task.deletes.own().at(0));
}

TEST_F(FormatV3Test, ATaskThatWasStoredBeforeVectorsStillParses) {
  const table::ScanTask task = table::ParseScanTask(R"({"version": 1, "recorded-path": "/a",
    "file": {"content": "data", "path": "/a", "format": "parquet", "rows": 2, "size": 9,
             "spec-id": 0, "partition": [], "stats": [], "split-offsets": [], "equality-ids": []},
    "constants": [], "deletes": [], "equality-fields": [{"id": 1, "name": "n", "required": false,
    "doc": "", "type": {"kind": "long", "precision": 0, "scale": 0, "length": 0, "children": []}}]})");
  EXPECT_EQ(task.file, (table::DataFile{.path = "/a", .rows = 2, .size_bytes = 9}));
  EXPECT_EQ(task.equality_fields, numbers.fields);
}

}  // namespace
}  // namespace tarn::test
