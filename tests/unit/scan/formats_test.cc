// ORC and Avro files. tests/test_file_formats.py has those that Spark writes.

#include <arrow/memory_pool.h>

#include <orc/OrcFile.hh>
#include <random>

#include "codec/avro_file.h"
#include "scan/reader.h"
#include "support/errors.h"
#include "support/scan_fixture.h"

namespace tarn::test {
namespace {

using table::FileFormat;
using testing::ElementsAre;

class FormatTest : public testing::TestWithParam<FileFormat>, public ScanFixture {
 protected:
  using Row = std::function<std::pair<std::string, int64_t>(int64_t)>;

  // Rows of a string and a long, in the fields of `columns`.
  table::ScanTask Store(const table::Schema& columns, int64_t count, const Row& row,
                        bool ids = true) const {
    const std::string name = env().random.Uuid();
    if (GetParam() == FileFormat::kOrc) {
      WriteOrc(folder().path() / name, columns, count, row, ids);
    } else {
      env().store.Put(Url(name), MakeAvro(columns, count, row, ids));
    }
    return TaskOf({.path = Url(name),
                   .format = GetParam(),
                   .rows = count,
                   .size_bytes = env().store.Stat(Url(name)).size});
  }

  table::ScanTask StoreNumbered(int64_t count, bool ids = true) const {
    return Store(schema, count, [](int64_t i) { return std::pair(Format("v{}", i), i); }, ids);
  }

  std::vector<std::string> Rows(const table::ScanTask& task, const table::Schema& projection) {
    std::vector<std::string> rows;
    scan::Reader reader(env(), task, projection, deletes);
    while (const auto batch = reader.Next()) {
      std::ranges::move(RowsOf(*batch, projection), std::back_inserter(rows));
    }
    return rows;
  }

  std::string MakeAvro(const table::Schema& columns, int64_t count, const Row& row,
                       bool ids) const {
    const auto field = [ids](const table::Field& column) {
      return Format(R"({{"name": "{}", "type": "{}", "{}": {}}})", column.name,
                    ToString(column.type), ids ? "field-id" : "x", static_cast<int>(column.id));
    };
    codec::AvroWriter writer(Format(R"({{"type": "record", "name": "r", "fields": [{}, {}]}})",
                                    field(columns.fields[0]), field(columns.fields[1])),
                             {}, env().random);
    for (int64_t i = 0; i < count; ++i) {
      const auto [text, number] = row(i);
      codec::AvroEncoder& record = writer.StartRecord();
      record.WriteBytes(text);
      record.WriteLong(number);
    }
    return writer.Finish();
  }

  static void WriteOrc(const std::string& path, const table::Schema& columns, int64_t count,
                       const Row& row, bool ids) {
    const auto type = orc::createStructType();
    for (const table::Field& field : columns.fields) {
      auto child =
          orc::createPrimitiveType(&field == columns.fields.data() ? orc::STRING : orc::LONG);
      if (ids) child->setAttribute("iceberg.id", std::to_string(static_cast<int>(field.id)));
      type->addStructField(field.name, std::move(child));
    }
    const auto file = orc::writeLocalFile(path);
    orc::WriterOptions options;
    options.setStripeSize(200'000).setCompression(orc::CompressionKind_NONE);
    const auto writer = orc::createWriter(*type, file.get(), options);
    const auto batch = writer->createRowBatch(1);
    const auto& fields = dynamic_cast<orc::StructVectorBatch&>(*batch).fields;
    auto& texts = dynamic_cast<orc::StringVectorBatch&>(*fields[0]);
    auto& numbers = dynamic_cast<orc::LongVectorBatch&>(*fields[1]);
    batch->numElements = texts.numElements = numbers.numElements = 1;
    for (int64_t i = 0; i < count; ++i) {
      auto [text, number] = row(i);
      texts.data[0] = text.data();
      texts.length[0] = std::ssize(text);
      numbers.data[0] = number;
      writer->add(*batch);
    }
    writer->close();
  }

  const table::Schema schema{{Optional(1, "text", "string"), Optional(2, "n", "long")}};
  const table::Schema numbers{{schema.fields[1]}};
  scan::PositionDeletes deletes{env()};
};

TEST_P(FormatTest, MatchesColumnsByIdOrByNameMapping) {
  table::Schema evolved{
      {Optional(2, "text", "long"), Optional(3, "n", "int"), Optional(1, "x", "string")}};
  evolved.fields[1].initial_default = int64_t{7};
  EXPECT_THAT(Rows(StoreNumbered(2), evolved), ElementsAre("0,7,\"v0\"", "1,7,\"v1\""));
  table::ScanTask task = StoreNumbered(1, /*ids=*/false);
  EXPECT_THAT([&] { Rows(task, evolved); }, ThrowsError(Code::kInvalid, "no field ids"));
  task.name_mapping = std::make_shared<table::NameMapping>(
      table::NameMapping{{table::FieldId{1}, {"text"}}, {table::FieldId{2}, {"n"}}});
  EXPECT_THAT(Rows(task, evolved), ElementsAre("0,7,\"v0\""));
}

TEST_P(FormatTest, RangesShareOutTheRowsAndKeepTheirPositions) {
  constexpr int64_t kRows = 100'000;
  table::ScanTask task = StoreNumbered(kRows);
  const int64_t third = (task.file.size_bytes / 3) + 1;
  int64_t next = 0;
  for (int64_t part = 0; part < 3; ++part) {
    task.range = {.offset = part * third, .length = third};
    const int64_t first = next;
    scan::Reader reader(env(), task, numbers, deletes);
    while (const auto batch = reader.Next()) {
      const arrow::Int64Array values(batch->column_data(0));
      ASSERT_EQ(reader.positions().front(), next);
      ASSERT_TRUE(
          std::ranges::equal(reader.positions(), std::span(values.raw_values(), values.length())));
      next += batch->num_rows();
    }
    EXPECT_GT(next, first);
  }
  EXPECT_EQ(next, kRows);
  EXPECT_THAT(RowsOf(*scan::ReadRows(env(), task, schema, std::vector<int64_t>{3, 99'999}), schema),
              ElementsAre("\"v3\",3", "\"v99999\",99999"));
  task.range.reset();
  EXPECT_EQ(Rows(task, {}).size(), kRows);
}

TEST_P(FormatTest, HoldsPositionAndEqualityDeletes) {
  table::ScanTask task = StoreNumbered(5);
  table::DataFile positions = Store(table::PositionDeleteSchema(), 3, [&](int64_t i) {
                                return std::pair(i == 1 ? "/other" : task.file.path, i);
                              }).file;
  positions.content = table::FileContent::kPositionDeletes;
  table::DataFile keys = Store(schema, 1, [](int64_t) { return std::pair("", 4); }).file;
  keys.content = table::FileContent::kEqualityDeletes;
  keys.equality_ids = {numbers.fields[0].id};
  task.equality_fields = numbers.fields;
  task.deletes = {std::make_shared<table::DataFile>(positions),
                  std::make_shared<table::DataFile>(keys)};
  EXPECT_THAT(Rows(task, numbers), ElementsAre("1", "3"));
}

TEST_P(FormatTest, WideRowsAreReadInBoundedMemory) {
  const table::ScanTask task =
      Store(schema, 400, [](int64_t i) { return std::pair(std::string(250'000, 'x'), i); });
  scan::Reader reader(env(), task, schema, deletes);
  int64_t rows = 0;
  while (const auto batch = reader.Next()) {
    rows += batch->num_rows();
    ASSERT_LT(env().memory.pool()->bytes_allocated(), 40 << 20);
  }
  EXPECT_EQ(rows, 400);
}

TEST_P(FormatTest, TextThatIsNotUtf8IsAnError) {
  const table::ScanTask task = Store(schema, 1, [](int64_t i) { return std::pair("\xFF", i); });
  EXPECT_THAT([&] { Rows(task, schema); }, ThrowsError(Code::kCorrupt, task.file.path));
}

TEST_P(FormatTest, AFileThatIsCutShortIsAnErrorThatNamesIt) {
  const table::ScanTask task = StoreNumbered(20'000);
  const std::string whole = env().store.Get(task.file.path);
  // For Avro, the last of these is the end of a block.
  const size_t marker = whole.rfind(whole.substr(whole.size() - 16), whole.size() - 17);
  for (const size_t size :
       {size_t{0}, size_t{9}, whole.size() / 2, whole.size() - 1, marker + 16}) {
    env().store.Put(task.file.path, whole.substr(0, size));
    EXPECT_THAT([&] { Rows(task, numbers); }, ThrowsError(Code::kCorrupt, task.file.path)) << size;
  }
}

TEST_P(FormatTest, DamageAnywhereThrowsNothingButAnErrorThatNamesTheFile) {
  const std::string whole = env().store.Get(StoreNumbered(50).file.path);
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 500; ++i) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    table::ScanTask task = WriteWith(50, [&bytes](const auto& file) { Check(file->Write(bytes)); });
    task.file.format = GetParam();
    try {
      Rows(task, schema);
    } catch (const Error& error) {
      EXPECT_NE(error.code(), Code::kInternal);
      EXPECT_THAT(error.what(), testing::HasSubstr(task.file.path));
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

INSTANTIATE_TEST_SUITE_P(OrcAndAvro, FormatTest,
                         testing::Values(FileFormat::kOrc, FileFormat::kAvro));

}  // namespace
}  // namespace tarn::test
