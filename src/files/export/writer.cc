#include "files/export/writer.h"

#include <arrow/adapters/orc/adapter.h>
#include <arrow/record_batch.h>

#include <utility>

#include "base/arrow_status.h"
#include "codec/parquet_io.h"
#include "codec/parquet_writer.h"
#include "files/streams.h"
#include "table/arrow_schema.h"
#include "write/dictionary.h"

namespace tarn::files {
namespace {

constexpr int64_t kRowGroupRows = 1 << 20;
constexpr int64_t kRowGroupBytes = 64 << 20;

int64_t GroupBytes(const storage::Env& env) {
  return std::min(kRowGroupBytes, env.memory.limit_bytes() / 16);
}

class Parquet final : public Writer {
 public:
  explicit Parquet(Output output) : output_(std::move(output)) {}

  void Write(const arrow::RecordBatch& rows) override {
    Start(&rows);
    writer_->Write(rows);
    if (writer_->buffered_rows() >= kRowGroupRows ||
        writer_->buffered_bytes() >= GroupBytes(output_.env)) {
      writer_->EndRowGroup();
    }
  }

  void Finish() override {
    Start(nullptr);
    writer_->Finish();
  }

 private:
  void Start(const arrow::RecordBatch* sample) {
    if (writer_) return;
    codec::ParquetWriter::Options options{.compression = output_.parquet};
    if (sample != nullptr)
      options.dictionary_fields = write::ChooseDictionaryFields(output_.schema, *sample);
    writer_ = std::make_unique<codec::ParquetWriter>(output_.env, output_.schema, output_.url,
                                                     options, std::move(output_.upload));
  }

  Output output_;
  std::unique_ptr<codec::ParquetWriter> writer_;
};

class Orc final : public Writer {
 public:
  explicit Orc(Output output)
      : url_(std::move(output.url)),
        schema_(table::ToArrow(output.schema)),
        stream_(std::make_unique<codec::ObjectOutput>(std::move(output.upload))) {
    for (const table::Field& field : output.schema.fields) {
      if (field.type.kind != table::TypeKind::kTime) continue;
      throw Error(Code::kUnsupported, "ORC has no time of day, so cast the column {} to text",
                  field.name);
    }
    arrow::adapters::orc::WriteOptions options;
    options.compression = arrow::Compression::ZSTD;
    options.stripe_size = GroupBytes(output.env);
    writer_ = Unwrap(arrow::adapters::orc::ORCFileWriter::Open(stream_.get(), options));
    Write(*Unwrap(
        arrow::RecordBatch::MakeEmpty(schema_)));  // So that a file with no rows has columns.
  }

  void Write(const arrow::RecordBatch& rows) override {
    Guard([&] {
      Check(writer_->Write(*arrow::RecordBatch::Make(schema_, rows.num_rows(), rows.columns())));
    });
  }

  void Finish() override {
    Guard([&] { Check(writer_->Close()); });
    stream_->Finish();
  }

 private:
  void Guard(const std::function<void()>& work) const {
    codec::GuardParquet("write", url_, [&] {
      try {
        work();
      } catch (const Error&) {
        throw;
      } catch (const std::exception& failure) {  // The ORC library's own.
        throw Error(Code::kUnavailable, "{}", failure.what());
      }
    });
  }

  std::string url_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<codec::ObjectOutput> stream_;
  std::unique_ptr<arrow::adapters::orc::ORCFileWriter> writer_;
};

}  // namespace

std::unique_ptr<Writer> MakeWriter(Output output) {
  output.upload = Compress(std::move(output.upload), output.options.compression);
  switch (output.options.format) {
    case FileFormat::kParquet:
      return std::make_unique<Parquet>(std::move(output));
    case FileFormat::kOrc:
      return std::make_unique<Orc>(std::move(output));
    case FileFormat::kAvro:
      return MakeAvroWriter(std::move(output));
    default:
      return MakeTextWriter(std::move(output));
  }
}

}  // namespace tarn::files
