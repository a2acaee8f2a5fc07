#include "scan/reader.h"

#include <arrow/array/util.h>
#include <arrow/memory_pool.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/lru_cache.h"
#include "base/parallel.h"
#include "support/errors.h"
#include "support/scan_fixture.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;

constexpr int64_t kMegabyte = 1 << 20;

std::string RandomBytes(std::mt19937_64& random, size_t size) {
  std::vector<uint64_t> words(size / 8);
  std::ranges::generate(words, std::ref(random));
  return {reinterpret_cast<const char*>(words.data()), words.size() * 8};
}

class ReaderTest : public testing::Test, public ScanFixture {
 protected:
  table::ScanTask WriteNumbered(int64_t count, int64_t row_group_rows) const {
    return Write(schema, JsonRows(count, [](int64_t i) { return Format("[{0}, \"v{0}\"]", i); }),
                 {.row_group_rows = row_group_rows});
  }

  // Rows that do not compress.
  table::ScanTask WriteWide(int64_t count, size_t width,
                            const write::WriterOptions& options) const {
    std::mt19937_64 random(1);
    write::DataWriter writer(env(), schema, Url("data"), options);
    for (int64_t i = 0; i < count; ++i) writer.Write(*Repeated(i, RandomBytes(random, width), 1));
    return TaskOf(writer.Finish());
  }

  std::shared_ptr<arrow::RecordBatch> Repeated(int64_t id, const std::string& body,
                                               int64_t count) const {
    return arrow::RecordBatch::Make(
        table::ToArrow(schema), count,
        {Unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(id), count)),
         Unwrap(arrow::MakeArrayFromScalar(arrow::BinaryScalar(body), count))});
  }

  std::vector<int64_t> Positions(const table::ScanTask& task, const table::Schema& projection) {
    scan::Reader reader(env(), task, projection, deletes);
    std::vector<int64_t> positions;
    while (const auto batch = reader.Next()) {
      EXPECT_EQ(batch->num_rows(), reader.positions().size());
      std::ranges::copy(reader.positions(), std::back_inserter(positions));
      peak_bytes = std::max(peak_bytes, env().memory.pool()->bytes_allocated());
    }
    return positions;
  }

  const table::Schema schema{{Required(1, "id", "long"), Optional(2, "body", "binary")}};
  const table::Schema key{{schema.fields[0]}};
  scan::PositionDeletes deletes{env()};
  int64_t peak_bytes = 0;
};

TEST_F(ReaderTest, GivesThePositionsOfLiveRowsInOrder) {
  table::ScanTask task = WriteNumbered(9, 3);
  task.deletes = {DeletePositions({{task.file.path, {0, 3, 4, 5, 7}}})};
  EXPECT_THAT(Positions(task, schema), ElementsAre(1, 2, 6, 8));
  EXPECT_THAT(Positions(task, {}), ElementsAre(1, 2, 6, 8));
}

TEST_F(ReaderTest, ASmallFileTakesOneRequest) {
  const table::ScanTask task = WriteNumbered(1000, 100);
  EXPECT_EQ(Positions(task, schema).size(), 1000);
  EXPECT_EQ(counters().gets, 1);
}

TEST_F(ReaderTest, FetchesOnlyTheWantedColumns) {
  const table::ScanTask task = WriteWide(16, kMegabyte / 2, {.row_group_rows = 4});
  EXPECT_EQ(Positions(task, key).size(), 16);
  EXPECT_LT(counters().bytes_read, kMegabyte / 4);
}

TEST_F(ReaderTest, JoinsNeighbouringChunksIntoOneRequest) {
  const table::ScanTask task = WriteWide(40, 100'000, {.row_group_rows = 2});
  EXPECT_EQ(Positions(task, schema).size(), 40);
  EXPECT_EQ(counters().gets, 2);  // With the footer.
}

TEST_F(ReaderTest, StreamsARowGroupThatIsTooLargeToHold) {
  const table::ScanTask task = WriteWide(96, kMegabyte, {.row_group_bytes = 1024 * kMegabyte});
  ASSERT_EQ(task.file.split_offsets.size(), 1);
  EXPECT_EQ(Positions(task, schema).size(), 96);
  EXPECT_LT(peak_bytes, 48 * kMegabyte);
}

TEST_F(ReaderTest, AWideValueThatADictionaryRepeatsDoesNotSwellBatches) {
  for (const auto level :
       {parquet::SizeStatisticsLevel::None, parquet::SizeStatisticsLevel::ColumnChunk}) {
    const table::ScanTask task = WriteForeign(
        Repeated(1, std::string(100'000, 'x'), 1000), /*int96=*/false,
        parquet::WriterProperties::Builder().set_size_statistics_level(level)->build());
    EXPECT_EQ(Positions(task, schema).size(), 1000);
    EXPECT_LT(peak_bytes, 32 * kMegabyte);
  }
}

TEST_F(ReaderTest, AMissingRequiredColumnIsAnError) {
  EXPECT_THAT([&] { Positions(WriteNumbered(1, 1), {{Required(3, "later", "int")}}); },
              ThrowsError(Code::kCorrupt, "lacks the required column \"later\""));
}

TEST_F(ReaderTest, AStructWithoutIdsIsNotReadAsNulls) {
  const table::Schema nested{{Optional(1, "s", StructOf({Optional(2, "x", "int")}))}};
  const auto stored =
      table::ToArrow(nested.fields[0])->WithType(arrow::struct_({{"x", arrow::int32()}}));
  EXPECT_THAT([&] { Positions(WriteForeign(BatchOf(arrow::schema({stored}), "[[[1]]]")), nested); },
              ThrowsError(Code::kInvalid, "no field ids"));
}

TEST_F(ReaderTest, AnEqualityDeleteFileMustHoldItsColumns) {
  table::ScanTask task = WriteNumbered(1, 1);
  table::DataFile file = Write(key, "[[1]]").file;
  file.content = table::FileContent::kEqualityDeletes;
  file.equality_ids = {schema.fields[1].id};
  task.deletes = {std::make_shared<table::DataFile>(file)};
  EXPECT_THAT([&] { Positions(task, key); }, ThrowsError(Code::kCorrupt, "compares field 2"));
  task.equality_fields = schema.fields;
  EXPECT_THAT([&] { Positions(task, key); }, ThrowsError(Code::kCorrupt, file.path));
}

TEST_F(ReaderTest, TasksShareEqualityDeleteFilesButApplyOnlyTheirOwn) {
  // Delete file i holds the keys i and 100. Task i has the files from i on.
  constexpr int kFiles = 20;
  table::ScanTask all = WriteNumbered(101, 101);
  for (int i = 0; i < kFiles; ++i) DeleteEqual(all, key, Format("[[{}], [100]]", i));
  std::vector<table::ScanTask> tasks(kFiles + 1, all);
  for (int i = 0; i <= kFiles; ++i) {
    tasks[i].deletes = {};
    for (int file = i; file < kFiles; ++file) tasks[i].deletes.Add(all.deletes.own()[file]);
  }
  ParallelFor(tasks.size(), 4, [&](size_t turn) {
    const auto i = static_cast<int64_t>((turn * 5) % tasks.size());
    std::vector<int64_t> expected(101);
    std::iota(expected.begin(), expected.end(), 0);
    std::erase_if(expected,
                  [i](int64_t n) { return i < kFiles && n >= i && (n < kFiles || n == 100); });
    scan::Reader reader(env(), tasks[i], key, deletes);
    ASSERT_NE(reader.Next(), nullptr);
    EXPECT_THAT(reader.positions(), testing::ElementsAreArray(expected));
  });
  EXPECT_EQ(counters().gets, tasks.size() + kFiles);
}

TEST_F(ReaderTest, ADamagedFileIsAnErrorThatNamesIt) {
  const table::ScanTask task = WriteNumbered(1000, 1000);
  const std::string whole = env().store.Get(task.file.path);
  std::string flipped = whole;
  flipped[200] ^= 1;
  for (const std::string& bytes : {std::string(), whole.substr(0, whole.size() / 2), flipped}) {
    env().store.Put(task.file.path, bytes);
    EXPECT_THAT([&] { Positions(task, schema); }, ThrowsError(Code::kCorrupt, task.file.path));
  }
}

TEST_F(ReaderTest, DamageAnywhereThrowsNothingButError) {
  const table::ScanTask task = WriteNumbered(50, 20);
  const std::string whole = env().store.Get(task.file.path);
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 400; ++i) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      Positions(WriteWith(50, [&bytes](const auto& file) { Check(file->Write(bytes)); }), schema);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(ReaderTest, AStoresErrorKeepsItsCodeThroughArrow) {
  const table::ScanTask task = WriteWide(40, kMegabyte, {.row_group_bytes = 1024 * kMegabyte});
  scan::Reader reader(env(), task, schema, deletes);
  ASSERT_NE(reader.Next(), nullptr);
  env().store.Delete(task.file.path);
  EXPECT_THAT(
      [&] {
        while (reader.Next()) {
        }
      },
      ThrowsError(Code::kNotFound));
}

TEST_F(ReaderTest, ReadRowsMatchesAModel) {
  constexpr int64_t kRows = 80'000;
  table::ScanTask task = WriteNumbered(kRows, 35'000);
  task.deletes = {DeletePositions({{task.file.path, {0}}})};
  std::vector<int64_t> all(kRows);
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::vector<int64_t>> cases = {
      {}, {0}, {kRows - 1}, {32'767, 32'768, 34'999, 35'000}};
  std::mt19937 random(1);
  for (const int count : {1, 2, 3, 5, 2000}) {
    std::sample(all.begin(), all.end(), std::back_inserter(cases.emplace_back()), count, random);
  }
  for (const std::vector<int64_t>& positions : cases) {
    std::vector<std::string> expected;
    for (const int64_t i : positions) expected.push_back(Format("{0},\"v{0}\"", i));
    EXPECT_EQ(RowsOf(*scan::ReadRows(env(), task, schema, positions), schema), expected);
  }
  EXPECT_THAT([&] { scan::ReadRows(env(), task, schema, std::vector{int64_t{5}, kRows}); },
              ThrowsError(Code::kCorrupt, "no row at position 80000"));
}

TEST_F(ReaderTest, ReadRowsFetchesOnlyItsRowGroupsAndKeepsOnlyItsRows) {
  const table::ScanTask task = WriteWide(40, 100'000, {.row_group_rows = 10});
  const auto rows = scan::ReadRows(env(), task, schema, std::vector<int64_t>{15});
  EXPECT_LT(counters().bytes_read, 1'200'000);
  EXPECT_LT(env().memory.pool()->bytes_allocated(), 250'000);
  EXPECT_EQ(JsonOf(*rows->column(0), 0, key.fields[0].type), "15");
}

class PositionDeletesTest : public ReaderTest {
 protected:
  // Delete file i names position i of every data file.
  std::vector<table::ScanTask> MakeTasks(int data_files, uint64_t delete_files) const {
    std::vector<table::ScanTask> tasks;
    for (int i = 0; i < data_files; ++i) tasks.push_back(TaskOf({.path = Format("s3://b/{}", i)}));
    for (uint64_t position = 0; position < delete_files; ++position) {
      std::map<std::string, std::vector<uint64_t>> positions;
      for (const table::ScanTask& task : tasks) positions[task.file.path] = {position};
      const auto file = DeletePositions(positions);
      for (table::ScanTask& task : tasks) task.deletes.Add(file);
    }
    return tasks;
  }
};

TEST_F(PositionDeletesTest, AfterPrefetchMakesNoRequest) {
  const auto tasks = MakeTasks(30, 40);
  deletes.Prefetch(tasks);
  EXPECT_EQ(counters().gets, 40);
  for (const table::ScanTask& task : tasks) EXPECT_EQ(deletes.For(task).cardinality(), 40);
  EXPECT_EQ(counters().gets, 40);
}

TEST_F(PositionDeletesTest, ALaterScanReadsOnlyNewFilesAndAppliesOnlyItsOwn) {
  LruCache kept(1 << 20);
  const table::ScanTask newer = MakeTasks(1, 3).front();
  table::ScanTask older = newer;
  older.deletes = {newer.deletes.own()[0], newer.deletes.own()[1]};
  EXPECT_EQ(scan::PositionDeletes(env(), &kept).For(older).cardinality(), 2);
  EXPECT_EQ(scan::PositionDeletes(env(), &kept).For(newer).cardinality(), 3);
  EXPECT_EQ(scan::PositionDeletes(env(), &kept).For(older).cardinality(), 2);
  EXPECT_EQ(counters().gets, 3);
}

TEST_F(PositionDeletesTest, ManyThreadsReadEachFileOnce) {
  const auto tasks = MakeTasks(30, 40);
  ParallelFor(tasks.size(), 8,
              [&](size_t i) { EXPECT_EQ(deletes.For(tasks[i]).cardinality(), 40); });
  EXPECT_EQ(counters().gets, 40);
}

TEST_F(PositionDeletesTest, AFailedReadIsTriedAgain) {
  const auto tasks = MakeTasks(1, 2);
  const std::string path = tasks[0].deletes.own()[0]->path;
  const std::string bytes = env().store.Get(path);
  env().store.Delete(path);
  EXPECT_THAT([&] { deletes.For(tasks[0]); }, ThrowsError(Code::kNotFound));
  env().store.Put(path, bytes);
  EXPECT_EQ(deletes.For(tasks[0]).cardinality(), 2);
}

TEST_F(PositionDeletesTest, ReadsUnsortedPlainFilesAndRefusesNegativePositions) {
  const auto task_with = [this](const std::string& rows) {
    table::DataFile file =
        WriteForeign(BatchOf(table::PositionDeleteSchema(), rows), /*int96=*/false,
                     parquet::WriterProperties::Builder().disable_dictionary()->build())
            .file;
    file.content = table::FileContent::kPositionDeletes;
    return table::ScanTask{.file = {.path = "/a"},
                           .deletes = {std::make_shared<table::DataFile>(file)}};
  };
  const auto found = deletes.For(
      task_with(R"([["/a", 5000000000], ["/b", 1], ["hdfs://h:1/a", 2], ["file:/a", 3]])"));
  EXPECT_THAT(std::vector<uint64_t>(found.begin(), found.end()), ElementsAre(2, 3, 5000000000));
  EXPECT_THAT([&] { deletes.For(task_with(R"([["/a", -1]])")); },
              ThrowsError(Code::kCorrupt, "no position"));
}

TEST_F(PositionDeletesTest, ReadsOnlyThePartOfASharedListThatTasksNeed) {
  const auto list = std::make_shared<table::DeleteFiles::List>(table::DeleteFiles::List{
      DeletePositions({{"/a", {0}}, {"/b", {0}}}), DeletePositions({{"/a", {1}}, {"/b", {1}}}),
      DeletePositions({{"/c", {2}}, {"/d", {2}}})});
  std::vector<table::ScanTask> tasks = {{.file = {.path = "/a"}}, {.file = {.path = "/b"}}};
  tasks[0].deletes.Share({.files = list, .first = 0});
  tasks[1].deletes.Share({.files = list, .first = 1});
  EXPECT_EQ(deletes.For(tasks[1]).cardinality(), 1);
  EXPECT_EQ(counters().gets, 1);
  deletes.Prefetch(tasks);
  EXPECT_EQ(counters().gets, 2);
  EXPECT_EQ(deletes.For(tasks[0]).cardinality(), 2);
  EXPECT_EQ(deletes.For(tasks[1]).cardinality(), 1);
  EXPECT_EQ(counters().gets, 2);
}

}  // namespace
}  // namespace tarn::test
