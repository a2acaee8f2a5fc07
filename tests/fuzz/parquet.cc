#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "codec/expanded_parquet.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

using codec::ExpandedParquet;

std::vector<std::string> Files() {
  const auto column = Unwrap(arrow::json::ArrayFromJSONString(arrow::int32(), "[1, null, 2, 2]"));
  const auto rows = arrow::Table::Make(arrow::schema({{"n", arrow::int32()}}), {column});
  std::vector<std::string> files;
  for (const bool old : {false, true}) {
    using Version = parquet::ParquetDataPageVersion;
    parquet::WriterProperties::Builder options;
    options.compression(old ? arrow::Compression::GZIP : arrow::Compression::ZSTD);
    options.data_page_version(old ? Version::V1 : Version::V2);
    const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
    Check(parquet::arrow::WriteTable(*rows, arrow::default_memory_pool(), out, 2, options.build()));
    files.push_back(Unwrap(out->Finish())->ToString());
  }
  return files;
}

void Expand(std::string_view bytes) {
  const auto file = ExpandedParquet::Open(
      std::ssize(bytes),
      [&](int64_t offset, std::span<char> into) {
        TARN_CHECK(bytes.copy(into.data(), into.size(), offset) == into.size());
      },
      [](int64_t, int64_t, int64_t offset, std::span<char> into, const auto& make) {
        make(offset, into);
      });
  std::string into(200, '\0');
  for (int64_t at = 0; file && at < file->size(); at += ExpandedParquet::kSlotBytes) {
    file->Read(std::max<int64_t>(at - 100, 0), into);
  }
}

}  // namespace

Targets ParquetTargets() { return {{"expanded_parquet", {Files, Expand}}}; }

}  // namespace tarn::fuzz
