#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "support/errors.h"
#include "support/scan_fixture.h"

// What every reader of a ScanTask must do. Include this in one file of a test program that links
// tarn_write, and there, inside namespace tarn::test:
//
//   INSTANTIATE_TEST_SUITE_P(Mine, ScanContract, testing::Values(ScanFunction(MyScan)));
namespace tarn::test {

// Gives the live rows of a table with this schema and these tasks, in any order. A row is its
// values in ResultSink's JSON encoding, with commas between: `1,"a",null`. The time zone is UTC.
using ScanFunction =
    std::function<std::vector<std::string>(const storage::Env& env, const table::Schema& schema,
                                           const std::vector<table::ScanTask>& tasks)>;

class ScanContract : public testing::TestWithParam<ScanFunction>, public ScanFixture {
 protected:
  using Rows = std::vector<std::string>;

  Rows Scan(const table::Schema& schema, const std::vector<table::ScanTask>& tasks) const {
    Rows rows = GetParam()(env(), schema, tasks);
    std::ranges::sort(rows);
    return rows;
  }

  // `expected` is in BatchOf()'s notation.
  void ExpectRows(const table::Schema& schema, const std::vector<table::ScanTask>& tasks,
                  const std::string& expected) const {
    Rows rows = RowsOf(*BatchOf(schema, expected), schema);
    std::ranges::sort(rows);
    EXPECT_EQ(Scan(schema, tasks), rows);
  }

  auto Scanning(const table::Schema& schema, const table::ScanTask& task) const {
    return [=, this] { Scan(schema, {task}); };
  }

  table::ScanTask WriteNumbers(int64_t count, int64_t row_group_rows) const {
    return Write(numbers, JsonRows(count, [](int64_t i) { return Format("[{}]", i); }),
                 {.row_group_rows = row_group_rows});
  }

  static table::MappedField Mapped(int id, std::string name, table::NameMapping children = {}) {
    return {table::FieldId{id}, {std::move(name)}, std::move(children)};
  }

  static void Map(table::ScanTask& task, table::NameMapping mapping) {
    task.name_mapping = std::make_shared<table::NameMapping>(std::move(mapping));
  }

  const table::Schema numbers{{Required(1, "n", "long")}};
  const table::Schema people{{Optional(1, "id", "long"), Optional(2, "name", "string")}};
  const table::Schema primitives{
      {Optional(1, "a", "boolean"), Optional(2, "b", "int"), Optional(3, "c", "long"),
       Optional(4, "d", "float"), Optional(5, "e", "double"), Optional(6, "f", "decimal(9, 2)"),
       Optional(7, "g", "decimal(18, 0)"), Optional(8, "h", "decimal(38, 10)"),
       Optional(9, "i", "date"), Optional(10, "j", "time"), Optional(11, "k", "timestamp"),
       Optional(12, "l", "timestamptz"), Optional(13, "m", "string"), Optional(14, "n", "uuid"),
       Optional(15, "o", "fixed[3]"), Optional(16, "p", "binary")}};
  const std::string primitive_row = R"([true, -7, 9007199254740993, 1.5, -2.25, "-1.28", "42",
      "1234567890123456789012345678.0000000001", -1, 3600000001, -1, 1000001, "é",
      "0123456789abcdef", "xyz", "bytes"])";
};

TEST_P(ScanContract, ReadsEveryPrimitiveType) {
  const std::string nulls = JsonRows(16, [](int64_t) { return "null"; });
  const std::string rows = "[" + primitive_row + "," + nulls + "]";
  ExpectRows(primitives, {Write(primitives, rows)}, rows);
  EXPECT_EQ(Scan(primitives, {Write(primitives, "[" + primitive_row + "]")}),
            Rows{R"(true,-7,9007199254740993,1.5,-2.25,-1.28,42,)"
                 R"(1234567890123456789012345678.0000000001,"1969-12-31","01:00:00.000001",)"
                 R"("1969-12-31 23:59:59.999999","1970-01-01 00:00:01.000001+00","é",)"
                 R"("30313233-3435-3637-3839-616263646566","xyz","bytes")"});
}

TEST_P(ScanContract, ReadsAFileWithNoRows) { ExpectRows(people, {Write(people, "[]")}, "[]"); }

TEST_P(ScanContract, MatchesColumnsByIdAndNotByName) {
  const table::Schema old{
      {Optional(1, "a", "int"), Optional(2, "b", "string"), Optional(3, "c", "int")}};
  // a and b swap names, and c is dropped and added again.
  const table::Schema now{
      {Optional(2, "a", "string"), Optional(4, "c", "int"), Optional(1, "b", "int")}};
  ExpectRows(now, {Write(old, R"([[1, "x", 5]])"), Write(now, R"([["y", 6, 2]])")},
             R"([["x", null, 1], ["y", 6, 2]])");
}

TEST_P(ScanContract, GivesNullsForEveryRowOfAFileWithNoWantedColumn) {
  ExpectRows(
      {{Optional(9, "later", "int"), Optional(10, "s", StructOf({Required(11, "x", "int")}))}},
      {WriteNumbers(3, 2)}, "[[null, null], [null, null], [null, null]]");
}

TEST_P(ScanContract, MatchesNestedFieldsById) {
  const auto old = [](int id) {
    return StructOf({Optional(id, "x", "int"), Optional(id + 1, "y", "string")});
  };
  const auto now = [](int id) {
    return StructOf({Optional(id + 2, "y", "string"), Optional(id, "z", "long")});
  };
  const auto schema = [](const auto& point) {
    return table::Schema{{Optional(1, "s", point(10)), Optional(2, "l", ListOf(3, point(20))),
                          Optional(4, "m", MapOf(5, "string", 6, point(30)))}};
  };
  ExpectRows(schema(now),
             {Write(schema(old), R"([[[1, "a"], [[2, "b"], null], [["k", [3, "c"]], ["n", null]]],
                                     [null, [], []], [[null, "d"], null, null]])")},
             R"([[[null, 1], [[null, 2], null], [["k", [null, 3]], ["n", null]]],
                 [null, [], []], [[null, null], null, null]])");
}

TEST_P(ScanContract, KeepsAStructWhoseFieldsWereAllReplaced) {
  const table::Schema old{{Optional(1, "s", StructOf({Optional(2, "x", "int")}))}};
  const table::Schema now{{Optional(1, "s", StructOf({Optional(3, "x", "int")}))}};
  ExpectRows(now, {Write(old, "[[[1]], [null]]")}, "[[[null]], [null]]");
}

TEST_P(ScanContract, PromotesTypes) {
  const table::Schema old{{Optional(1, "a", "int"), Optional(2, "b", "float"),
                           Optional(3, "c", "decimal(5, 2)"), Optional(4, "d", ListOf(5, "int"))}};
  const table::Schema now{{Optional(1, "a", "long"), Optional(2, "b", "double"),
                           Optional(3, "c", "decimal(30, 2)"),
                           Optional(4, "d", ListOf(5, "long"))}};
  ExpectRows(now, {Write(old, R"([[-2147483648, 0.1, "-999.99", [1, null]]])")},
             R"([[-2147483648, 0.10000000149011612, "-999.99", [1, null]]])");
}

TEST_P(ScanContract, RefusesAColumnOfAnotherType) {
  const table::Schema wrong{{Optional(2, "name", "long")}};
  EXPECT_THAT(Scanning(wrong, Write(people, R"([[1, "12"]])")),
              ThrowsError(Code::kCorrupt, "name"));
}

TEST_P(ScanContract, FillsMissingColumnsWithConstants) {
  table::ScanTask task = Write({{Optional(99, "other", "int")}}, "[[1], [2]]");
  const table::Int128 wide = table::Int128{1234567890123456789} * 1'000'000'000 + 12345678;
  const std::vector<table::Literal> values = {true,
                                              int64_t{-7},
                                              int64_t{9007199254740993},
                                              1.5,
                                              -2.25,
                                              table::Int128{-128},
                                              table::Int128{42},
                                              wide * 10'000'000'000 + 1,
                                              int64_t{-1},
                                              int64_t{3600000001},
                                              int64_t{-1},
                                              int64_t{1000001},
                                              std::string("é"),
                                              std::string("0123456789abcdef"),
                                              std::string("xyz"),
                                              std::string("bytes")};
  for (size_t i = 0; i < values.size(); ++i) task.constants[primitives.fields[i].id] = values[i];
  ExpectRows(primitives, {task}, "[" + primitive_row + "," + primitive_row + "]");
}

TEST_P(ScanContract, PrefersTheFileToAConstant) {
  table::ScanTask task = Write({{people.fields[0]}}, "[[1]]");
  task.constants = {{table::FieldId{1}, int64_t{5}}, {table::FieldId{2}, table::Literal()}};
  ExpectRows(people, {task}, "[[1, null]]");
}

TEST_P(ScanContract, GivesIdsByTheNameMapping) {
  const auto point = arrow::struct_({arrow::field("x", arrow::int32())});
  table::ScanTask task =
      WriteForeign(BatchOf(arrow::schema({{"unmapped", arrow::int32()},
                                          {"old", arrow::utf8()},
                                          {"l", arrow::list(point)},
                                          {"m", arrow::map(arrow::utf8(), point)}}),
                           R"([[9, "a", [[1]], [["k", [2]]]]])"));
  Map(task, {{table::FieldId{1}, {"new", "old"}},
             Mapped(2, "l", {Mapped(3, "element", {Mapped(4, "x")})}),
             Mapped(5, "m", {Mapped(6, "key"), Mapped(7, "value", {Mapped(8, "x")})})});
  const table::Schema schema{
      {Optional(1, "renamed", "string"), Optional(9, "unmapped", "int"),
       Optional(2, "l", ListOf(3, StructOf({Optional(4, "y", "int")}))),
       Optional(5, "m", MapOf(6, "string", 7, StructOf({Optional(8, "z", "int")})))}};
  ExpectRows(schema, {task}, R"([["a", null, [[1]], [["k", [2]]]]])");
}

TEST_P(ScanContract, PrefersTheFilesIdsToTheNameMapping) {
  table::ScanTask task = Write(people, R"([[1, "a"]])");
  Map(task, {Mapped(1, "id"), Mapped(3, "name")});
  ExpectRows({{people.fields[0], Optional(3, "name", "string")}}, {task}, "[[1, null]]");
}

TEST_P(ScanContract, RefusesAFileWithNeitherIdsNorAMapping) {
  const auto task = WriteForeign(BatchOf(arrow::schema({{"id", arrow::int64()}}), "[[1]]"));
  EXPECT_THAT(Scanning(people, task), ThrowsError(Code::kInvalid, "name mapping"));
}

TEST_P(ScanContract, ReadsOldFormsOfValues) {
  const auto stored = arrow::schema({{"ms", arrow::timestamp(arrow::TimeUnit::MILLI)},
                                     {"small", arrow::int8()},
                                     {"text", arrow::binary()},
                                     {"large", arrow::large_list(arrow::large_utf8())},
                                     {"fixed", arrow::decimal128(4, 1)}});
  table::ScanTask task = WriteForeign(BatchOf(stored, R"([[-1, -3, "é", ["a"], "-1.5"]])"));
  Map(task, {Mapped(1, "ms"), Mapped(2, "small"), Mapped(3, "text"),
             Mapped(4, "large", {Mapped(5, "element")}), Mapped(6, "fixed")});
  const table::Schema schema{
      {Optional(1, "ms", "timestamp"), Optional(2, "small", "int"), Optional(3, "text", "string"),
       Optional(4, "large", ListOf(5, "string")), Optional(6, "fixed", "decimal(4, 1)")}};
  const Rows rows = Scan(schema, {task});
  ASSERT_EQ(rows.size(), 1);
  EXPECT_THAT(rows[0],
              testing::MatchesRegex(R"("1969-12-31 23:59:59\.9990*",-3,"é",\["a"\],-1\.5)"));
}

TEST_P(ScanContract, ReadsInt96BeyondTheRangeOfNanoseconds) {
  const table::Schema schema{{Optional(1, "a", "timestamp"), Optional(2, "b", "timestamptz")}};
  const std::string rows = R"([["9999-12-31 23:59:59.999999", -1]])";
  ExpectRows(schema, {WriteForeign(BatchOf(schema, rows), /*int96=*/true)}, rows);
}

TEST_P(ScanContract, ReadsTwoLevelLists) {
  using parquet::Repetition;
  using parquet::schema::GroupNode;
  const auto list = GroupNode::Make("l", Repetition::OPTIONAL,
                                    {parquet::schema::Int32("array", Repetition::REPEATED)},
                                    parquet::LogicalType::List());
  const auto root =
      std::static_pointer_cast<GroupNode>(GroupNode::Make("m", Repetition::REQUIRED, {list}));
  table::ScanTask task = WriteWith(3, [&root](const auto& file) {
    const std::vector<int16_t> definitions = {2, 2, 1, 0};
    const std::vector<int16_t> repetitions = {0, 1, 0, 0};
    const std::vector<int32_t> values = {7, 8};
    const auto writer = parquet::ParquetFileWriter::Open(file, root);
    static_cast<parquet::Int32Writer*>(writer->AppendRowGroup()->NextColumn())
        ->WriteBatch(4, definitions.data(), repetitions.data(), values.data());
    writer->Close();
  });
  Map(task, {Mapped(1, "l", {Mapped(2, "element")})});
  ExpectRows({{Optional(1, "l", ListOf(2, "int"))}}, {task}, "[[[7, 8]], [[]], [null]]");
}

TEST_P(ScanContract, ToleratesAWrongFileSize) {
  for (const int64_t error : {-100, -1, 1, 1 << 20}) {
    table::ScanTask task = WriteNumbers(3, 2);
    table::DataFile deletes = *DeletePositions({{task.file.path, {1}}});
    task.file.size_bytes += error;
    deletes.size_bytes += error;
    task.deletes = {std::make_shared<table::DataFile>(deletes)};
    ExpectRows(numbers, {task}, "[[0], [2]]");
  }
}

TEST_P(ScanContract, ARangeHoldsTheRowGroupsThatStartInIt) {
  table::ScanTask task = WriteNumbers(6, 2);
  task.deletes = {DeletePositions({{task.file.path, {0, 3}}})};
  const std::vector<int64_t> starts = task.file.split_offsets;
  task.range = {starts[1], 1};
  ExpectRows(numbers, {task}, "[[2]]");
  task.range = {starts[0] + 1, starts[1] - starts[0] - 1};
  ExpectRows(numbers, {task}, "[]");

  std::vector<table::ScanTask> pieces;
  for (int64_t offset = 0; offset < task.file.size_bytes; offset += 50) {
    pieces.emplace_back(task).range = {offset, 50};
  }
  ExpectRows(numbers, pieces, "[[1], [2], [4], [5]]");
}

TEST_P(ScanContract, OneDeleteFileCoversManyDataFiles) {
  std::vector<table::ScanTask> tasks = {WriteNumbers(4, 2), WriteNumbers(3, 2), WriteNumbers(1, 2)};
  const auto shared =
      DeletePositions({{tasks[0].file.path, {0, 1, 99}}, {tasks[1].file.path, {2}}});
  for (table::ScanTask& task : tasks) task.deletes = {shared};
  tasks[0].deletes.Add(DeletePositions({{tasks[0].file.path, {1, 2}}}));
  ExpectRows(numbers, tasks, "[[3], [0], [1], [0]]");
}

TEST_P(ScanContract, FewOrManyDeletesLeaveTheSameRowsAsAModel) {
  constexpr int64_t kRows = 9000;
  for (const unsigned one_in : {2, 9, 200}) {
    std::mt19937 random(one_in);
    table::ScanTask task = WriteNumbers(kRows, 2999);  // No multiple of eight.
    std::vector<uint64_t> deleted;
    std::vector<int64_t> live;
    for (int64_t row = 0; row < kRows; ++row) {
      const bool spared = row > 8000 || (row > 3000 && row < 5500);
      !spared&& random() % one_in == 0 ? deleted.push_back(row) : live.push_back(row);
    }
    task.deletes = {DeletePositions({{task.file.path, deleted}})};
    ExpectRows(numbers, {task},
               JsonRows(std::ssize(live), [&](int64_t i) { return Format("[{}]", live[i]); }));
  }
}

TEST_P(ScanContract, AppliesOnlyTheDeleteFilesThatATaskLists) {
  std::vector<table::ScanTask> tasks = {WriteNumbers(2, 2), WriteNumbers(2, 2)};
  tasks[0].deletes = {DeletePositions({{tasks[0].file.path, {0}}, {tasks[1].file.path, {1}}})};
  tasks[1].deletes = {DeletePositions({{tasks[1].file.path, {0}}})};
  ExpectRows(numbers, tasks, "[[1], [1]]");
}

TEST_P(ScanContract, DeletesNameAFileByItsRecordedPath) {
  table::ScanTask task = WriteNumbers(5, 2);
  task.recorded_path = "s3://old/t/a%20b.parquet";
  task.deletes = {DeletePositions({{task.recorded_path, {0}},
                                   {"/t/a%20b.parquet", {1}},
                                   {task.file.path, {2}},
                                   {"s3://other/t/a%20b.parquet", {3}},
                                   {"s3://old/t/a b.parquet", {4}}})};
  ExpectRows(numbers, {task}, "[[2], [3], [4]]");
}

TEST_P(ScanContract, EqualityDeletesTakeNullToEqualNull) {
  table::ScanTask task =
      Write(people, R"([[1, "a"], [1, null], [1, ""], [null, null], [2, "a"], [1, "a"]])");
  DeleteEqual(task, people, R"([[1, "a"], [1, null], [null, "a"]])");
  ExpectRows(people, {task}, R"([[1, ""], [null, null], [2, "a"]])");
}

TEST_P(ScanContract, EqualityDeletesKeepTheirColumnsApart) {
  const table::Schema schema{{Optional(1, "a", "string"), Optional(2, "b", "string")}};
  table::ScanTask task =
      Write(schema, R"([["ab", "c"], ["a", "bc"], ["a\u0001", "c"], ["a", "\u0001c"]])");
  DeleteEqual(task, schema, R"([["ab", "c"], ["a\u0001", "c"]])");
  EXPECT_EQ(Scan(schema, {task}).size(), 2);
}

TEST_P(ScanContract, EqualityDeletesCompareDroppedPromotedAndConstantColumns) {
  const table::Schema old{{Optional(1, "id", "int"), people.fields[1]}};
  table::ScanTask task = Write(old, R"([[1, "a"], [2, "b"], [3, "c"], [4, "d"], [5, "e"]])");
  task.constants[table::FieldId{3}] = int64_t{7};
  DeleteEqual(task, {{people.fields[0], Optional(3, "part", "int")}}, "[[1, 7], [4, 8]]");
  DeleteEqual(task, {{old.fields[0]}}, "[[2]]");
  DeleteEqual(task, {{people.fields[1]}}, R"([["c"]])");
  task.deletes.Add(DeletePositions({{task.file.path, {4}}}));
  ExpectRows({{people.fields[0]}}, {task}, "[[4]]");
}

TEST_P(ScanContract, EqualityDeletesCompareFieldsOfStructs) {
  const table::Field key = Optional(2, "key", "int");
  const table::Schema schema{{Optional(1, "s", StructOf({Optional(3, "other", "int"), key}))}};
  table::ScanTask task = Write(schema, "[[[0, 1]], [[0, 2]], [[0, null]], [null]]");
  table::DataFile deletes = Write({{Optional(1, "s", StructOf({key}))}}, "[[[1]], [null]]").file;
  deletes.content = table::FileContent::kEqualityDeletes;
  deletes.equality_ids = {key.id};
  task.deletes = {std::make_shared<table::DataFile>(deletes)};
  task.equality_fields = {key};
  ExpectRows(schema, {task}, "[[[0, 2]]]");
}

TEST_P(ScanContract, RandomDeletesMatchAModel) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int64_t count = seed == 0 ? 70'000 : 1 + random() % 5000;
    table::ScanTask task = WriteNumbers(count, count / (1 + seed) + 1);
    std::vector<bool> live(count, true);
    const auto pick = [&](int64_t run) {
      std::vector<uint64_t> picked;
      for (int i = 0; i < 20; ++i) {
        const int64_t start = random() % count;
        for (int64_t row = start; row <= std::min<int64_t>(start + run, count - 1); ++row) {
          picked.push_back(row);
          live[row] = false;
        }
      }
      return picked;
    };
    for (const int64_t run : {int64_t{0}, count / 15}) {
      task.deletes.Add(DeletePositions({{task.file.path, pick(run)}}));
    }
    if (seed % 2 == 1) {
      const auto keys = pick(2);
      DeleteEqual(task, numbers,
                  JsonRows(std::ssize(keys), [&](int64_t i) { return Format("[{}]", keys[i]); }));
    }
    Rows expected;
    for (int64_t row = 0; row < count; ++row) {
      if (live[row]) expected.push_back(std::to_string(row));
    }
    std::ranges::sort(expected);
    EXPECT_EQ(Scan(numbers, {table::ParseScanTask(table::Serialize(task))}), expected);
  }
}

TEST_P(ScanContract, AMissingFileIsAnError) {
  table::ScanTask task = WriteNumbers(1, 1);
  task.deletes = {DeletePositions({{task.file.path, {0}}})};
  env().store.Delete(task.deletes.own()[0]->path);
  EXPECT_THAT(Scanning(numbers, task), ThrowsError(Code::kNotFound, "-deletes.parquet"));
  task.deletes = {};
  env().store.Delete(task.file.path);
  EXPECT_THAT(Scanning(numbers, task), ThrowsError(Code::kNotFound, ".parquet"));
}

TEST_P(ScanContract, AFileThatIsNotInItsStatedFormatIsAnErrorThatNamesIt) {
  table::ScanTask task = WriteNumbers(1, 1);
  const std::string name = task.file.path.substr(task.file.path.rfind('/'));
  for (const auto format :
       {table::FileFormat::kOrc, table::FileFormat::kAvro, table::FileFormat::kPuffin}) {
    task.file.format = format;
    EXPECT_THAT(Scanning(numbers, task), ThrowsError(Code::kCorrupt, name));
  }
}

}  // namespace tarn::test
