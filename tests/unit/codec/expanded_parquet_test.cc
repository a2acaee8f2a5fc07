#include "codec/expanded_parquet.h"

#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <gtest/gtest.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

#include "base/arrow_status.h"
#include "base/error.h"

namespace tarn::codec {
namespace {

class AsFile final : public arrow::io::RandomAccessFile {
 public:
  explicit AsFile(const ExpandedParquet& file) : file_(file) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return file_.size(); }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return {};
  }
  arrow::Result<int64_t> Read(int64_t count, void* into) override {
    file_.Read(position_, {static_cast<char*>(into), static_cast<size_t>(count)});
    position_ += count;
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t count) override {
    std::string bytes(static_cast<size_t>(count), 'x');
    Check(Read(count, bytes.data()).status());
    return arrow::Buffer::FromString(std::move(bytes));
  }

 private:
  const ExpandedParquet& file_;
  int64_t position_ = 0;
};

std::shared_ptr<arrow::Table> Rows() {
  const auto type = arrow::struct_({{"n", arrow::int64()},
                                    {"s", arrow::utf8()},
                                    {"l", arrow::list(arrow::int32())},
                                    {"none", arrow::int32()}});
  std::string json = "[{}";
  for (int i = 0; i < 5000; ++i) {
    json += Format(R"(, {{"n": {}, "s": "v{}", "l": [{}, null]}})", i * i, i % 97, i);
  }
  const auto rows = Unwrap(arrow::json::ArrayFromJSONString(type, json + "]"));
  return Unwrap(arrow::Table::FromChunkedStructArray(std::make_shared<arrow::ChunkedArray>(rows)));
}

std::string Write(parquet::WriterProperties::Builder& options) {
  const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
  options.data_pagesize(2000)->enable_page_checksum()->enable_write_page_index();
  Check(parquet::arrow::WriteTable(*Rows(), arrow::default_memory_pool(), out, 3000,
                                   options.build()));
  return Unwrap(out->Finish())->ToString();
}

std::unique_ptr<ExpandedParquet> Open(const std::string& bytes) {
  return ExpandedParquet::Open(
      std::ssize(bytes),
      [&bytes](int64_t offset, std::span<char> into) {
        EXPECT_EQ(bytes.copy(into.data(), into.size(), offset), into.size());
      },
      [](int64_t, int64_t, int64_t offset, std::span<char> into, const auto& make) {
        make(offset, into);
      });
}

TEST(ExpandedParquet, HasTheSameRowsWithNoCompression) {
  using Version = parquet::ParquetDataPageVersion;
  for (const auto codec : {arrow::Compression::ZSTD, arrow::Compression::GZIP}) {
    for (const Version version : {Version::V1, Version::V2}) {
      parquet::WriterProperties::Builder options;
      options.compression(codec)->data_page_version(version)->disable_dictionary("n");
      options.compression("s", arrow::Compression::SNAPPY);
      const std::string bytes = Write(options);
      const auto expanded = Open(bytes);
      ASSERT_NE(expanded, nullptr);
      const auto reader = Unwrap(parquet::arrow::OpenFile(std::make_shared<AsFile>(*expanded),
                                                          arrow::default_memory_pool()));
      const auto group = reader->parquet_reader()->metadata()->RowGroup(1);
      EXPECT_EQ(group->ColumnChunk(0)->compression(), arrow::Compression::UNCOMPRESSED);
      EXPECT_EQ(group->ColumnChunk(1)->compression(), arrow::Compression::SNAPPY);
      EXPECT_TRUE(Unwrap(reader->ReadTable())->Equals(*Rows()));
    }
  }
}

TEST(ExpandedParquet, LeavesOtherFilesAlone) {
  parquet::WriterProperties::Builder options;
  EXPECT_EQ(Open(Write(*options.compression(arrow::Compression::SNAPPY))), nullptr);
  std::string bytes = Write(*options.compression(arrow::Compression::ZSTD));
  EXPECT_EQ(Open(bytes.substr(0, bytes.size() - 1)), nullptr);
  EXPECT_EQ(Open(bytes.replace(bytes.size() - 8, 4, "\x05\0\0\0", 4)), nullptr);
  EXPECT_EQ(Open("PAR1"), nullptr);
}

TEST(ExpandedParquet, ExpandsAChunkThatCompressesVeryWellOnlyIfItIsSmall) {
  for (const int64_t rows : {100'000, 200'000}) {
    const auto table =
        arrow::Table::Make(arrow::schema({{"n", arrow::int64()}}),
                           {Unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(7), rows))});
    parquet::WriterProperties::Builder options;
    options.compression(arrow::Compression::ZSTD)->disable_dictionary();
    const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
    Check(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), out, rows,
                                     options.build()));
    EXPECT_EQ(Open(Unwrap(out->Finish())->ToString()) != nullptr, rows == 100'000);
  }
}

TEST(ExpandedParquet, ADamagedPageIsAnError) {
  parquet::WriterProperties::Builder options;
  std::string bytes = Write(*options.compression(arrow::Compression::ZSTD));
  bytes.replace(4, 40, 40, '\xFF');
  std::string into(10, '\0');
  EXPECT_THROW(Open(bytes)->Read(ExpandedParquet::kSlotBytes, into), Error);
}

TEST(Gzip, AllMembersAreRead) {
  EXPECT_EQ(Decompress(Compression::kGzip, Gzip("one ") + Gzip("") + Gzip("two"), 7), "one two");
  EXPECT_THROW(Decompress(Compression::kGzip, Gzip("one ") + Gzip("two"), 6), Error);
}

}  // namespace
}  // namespace tarn::codec
