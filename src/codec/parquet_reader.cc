#include "codec/parquet_reader.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/arrow_status.h"
#include "codec/parquet_footer.h"
#include "codec/parquet_io.h"

namespace tarn::codec {
namespace {

constexpr int64_t kSmallFileBytes = 512 << 10;  // Such a file takes one request in all.
constexpr int64_t kHoleBytes = 256 << 10;       // Cheaper to read through than to skip.
constexpr int64_t kRequestBytes = 8 << 20;
constexpr int64_t kReadAheadBytes = 32 << 20;  // A larger row group is streamed.
constexpr int64_t kMinStreamBufferBytes = 64 << 10;

constexpr int64_t kBatchBytes = 8 << 20;
constexpr int64_t kBatchRows = 32 << 10;
// Where the footer hides how wide strings are, batches start this small and grow this fast.
constexpr int64_t kCautiousRows = 16;
constexpr int64_t kBatchGrowth = 8;

parquet::ArrowReaderProperties ArrowProperties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

// Arrow has no option to ignore the schema that its writers store.
void ForgetArrowSchema(const parquet::FileMetaData& footer) {
  const auto pairs = std::const_pointer_cast<arrow::KeyValueMetadata>(footer.key_value_metadata());
  while (pairs != nullptr && pairs->Contains("ARROW:schema")) Check(pairs->Delete("ARROW:schema"));
}

int64_t RowsThatFit(int64_t bytes, int64_t rows) {
  const int64_t row_bytes = std::max<int64_t>(bytes / std::max<int64_t>(rows, 1), 1);
  return std::clamp<int64_t>(kBatchBytes / row_bytes, 1, kBatchRows);
}

struct Footprint {
  double stored_bytes = 0;  // Not integers, which a damaged footer could overflow.
  double decoded_bytes = 0;
  bool exact = true;
};

class ParquetReader final : public FileReader {
 public:
  ParquetReader(const storage::Env& env, std::string url) : env_(env), url_(std::move(url)) {}

  void Open(int64_t expected_size) {
    try {
      if (expected_size > 0) return ReadFooter(expected_size);
    } catch (const Error& error) {
      if (error.code() != Code::kCorrupt) throw;
    }
    ReadFooter(env_.store.Stat(url_).size);
  }

  void Select(Selection selection) override {
    selection_ = std::move(selection);
    if (selection_.wants) std::erase_if(row_groups_, std::not_fn(selection_.wants));
    const parquet::SchemaDescriptor& columns = *footer_->schema();
    for (int i = 0; i < columns.num_columns(); ++i) {
      const int root = columns.group_node()->FieldIndex(*columns.GetColumnRoot(i));
      if (std::ranges::binary_search(selection_.columns, root)) leaves_.push_back(i);
    }
  }

  Batch Next() override {
    Batch batch;
    GuardRead(url_, [&] {
      while (row_ == group_end_) {
        if (next_group_ == row_groups_.size()) return;
        StartRowGroup();
      }
      batch = {ReadBatch(), row_};
      row_ += batch.rows->num_rows();
    });
    return batch;
  }

  void SkipTowards(int64_t row) override {
    if (row >= group_end_) row_ = group_end_;
  }

  const std::shared_ptr<arrow::Schema>& schema() const override { return schema_; }

  std::shared_ptr<arrow::Schema> LogicalSchema() const override {
    parquet::ArrowReaderProperties properties = ArrowProperties();
    properties.set_arrow_extensions_enabled(true);
    std::shared_ptr<arrow::Schema> logical;
    const bool known =
        parquet::arrow::FromParquetSchema(footer_->schema(), properties, &logical).ok();
    return known ? logical : schema_;
  }

  bool HasRetiredCodec() const override {
    bool found = false;
    GuardRead(url_, [&] {
      if (footer_->num_row_groups() == 0) return;
      const auto group = footer_->RowGroup(0);
      for (int i = 0; i < group->num_columns() && !found; ++i) {
        found = group->ColumnChunk(i)->compression() == parquet::Compression::LZ4_HADOOP;
      }
    });
    return found;
  }

 private:
  std::unique_ptr<parquet::ParquetFileReader> OpenFile(int64_t stream_buffer_bytes = 0) const {
    parquet::ReaderProperties properties(env_.memory.pool());
    properties.set_page_checksum_verification(true);
    if (stream_buffer_bytes > 0) {
      properties.enable_buffered_stream();
      properties.set_buffer_size(stream_buffer_bytes);
    }
    return parquet::ParquetFileReader::Open(input_, properties, footer_);
  }

  void ReadFooter(int64_t size) {
    GuardRead(url_, [&] {
      footer_ = nullptr;
      row_groups_.clear();
      input_ = std::make_shared<ObjectInput>(env_, url_, size);
      small_ = size <= kSmallFileBytes;
      if (small_) input_->Prefetch(std::array{arrow::io::ReadRange{0, size}});
      footer_ = OpenFile()->metadata();
      ForgetArrowSchema(*footer_);
      Check(parquet::arrow::FromParquetSchema(footer_->schema(), ArrowProperties(), &schema_));
      int64_t rows = 0;
      for (int i = 0; i < footer_->num_row_groups(); ++i) {
        const auto group = footer_->RowGroup(i);
        row_groups_.push_back({i, StartOf(*group), rows, group->num_rows()});
        if (group->num_rows() < 0 || __builtin_add_overflow(rows, group->num_rows(), &rows)) {
          throw Error(Code::kCorrupt, "row group {} claims {} rows", i, group->num_rows());
        }
      }
    });
  }

  Footprint Measure(const RowGroup& group) const {
    Footprint footprint;
    const auto metadata = footer_->RowGroup(group.index);
    for (const int leaf : leaves_) {
      const auto chunk = metadata->ColumnChunk(leaf);
      const int width = std::max(footer_->schema()->Column(leaf)->type_length(), 8);
      int64_t decoded = chunk->total_uncompressed_size();
      if (chunk->type() == parquet::Type::BYTE_ARRAY && !selection_.dictionaries) {
        const auto sizes = chunk->size_statistics();
        const auto strings = sizes ? sizes->unencoded_byte_array_data_bytes : std::nullopt;
        decoded = std::max(decoded, strings.value_or(0));
        footprint.exact = footprint.exact && strings.has_value();
      }
      footprint.stored_bytes += static_cast<double>(chunk->total_compressed_size());
      footprint.decoded_bytes +=
          std::max(static_cast<double>(decoded), static_cast<double>(chunk->num_values()) * width);
    }
    return footprint;
  }

  // Fetches as many of the coming row groups as fit, which may be none.
  void ReadAhead() {
    std::vector<int> groups;
    double bytes = 0;
    for (fetched_groups_ = next_group_; fetched_groups_ < row_groups_.size(); ++fetched_groups_) {
      const RowGroup& group = row_groups_[fetched_groups_];
      if (group.rows == 0) continue;
      // Each chunk may bring a hole with it, but no more than the rest of its row group.
      const double stored = Measure(group).stored_bytes;
      const auto whole =
          static_cast<double>(footer_->RowGroup(group.index)->total_compressed_size());
      bytes += std::max(stored,
                        std::min(whole, stored + static_cast<double>(leaves_.size() * kHoleBytes)));
      if (bytes > kReadAheadBytes) break;
      groups.push_back(group.index);
    }
    input_->Prefetch(Unwrap(OpenFile()->GetReadRanges(groups, leaves_, kHoleBytes, kRequestBytes)));
  }

  void StartRowGroup() {
    batches_.reset();
    decoder_.reset();
    if (!small_ && !leaves_.empty() && next_group_ >= fetched_groups_) ReadAhead();
    const bool streamed = !small_ && next_group_ >= fetched_groups_;
    const RowGroup& group = row_groups_[next_group_++];
    row_ = group.first_row;
    group_end_ = row_ + group.rows;
    if (group.rows == 0 || leaves_.empty()) return;

    const Footprint footprint = Measure(group);
    max_batch_rows_ =
        RowsThatFit(static_cast<int64_t>(std::min(footprint.decoded_bytes, 1e18)), group.rows);
    batch_rows_ = footprint.exact ? max_batch_rows_ : kCautiousRows;
    parquet::ArrowReaderProperties properties = ArrowProperties();
    for (const int leaf : leaves_) {
      const parquet::Type::type type = footer_->schema()->Column(leaf)->physical_type();
      properties.set_read_dictionary(leaf,
                                     selection_.dictionaries && type == parquet::Type::BYTE_ARRAY);
    }
    const int64_t buffer_bytes =
        std::clamp(kReadAheadBytes / std::ssize(leaves_), kMinStreamBufferBytes, kRequestBytes);
    decoder_ = Unwrap(parquet::arrow::FileReader::Make(
        env_.memory.pool(), OpenFile(streamed ? buffer_bytes : 0), properties));
    batches_ = Unwrap(decoder_->GetRecordBatchReader({group.index}, leaves_));
  }

  std::shared_ptr<arrow::RecordBatch> ReadBatch() {
    if (leaves_.empty()) {
      return arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector()),
                                      std::min(kBatchRows, group_end_ - row_),
                                      arrow::ArrayVector());
    }
    batch_rows_ = std::min(batch_rows_, max_batch_rows_);
    decoder_->set_batch_size(batch_rows_);
    auto batch = Unwrap(batches_->Next());
    if (batch == nullptr) {
      throw Error(Code::kCorrupt, "a row group ends {} rows early", group_end_ - row_);
    }
    batch_rows_ *= kBatchGrowth;
    // A dictionary comes whole with every batch, and so says nothing of the width of a row.
    if (!selection_.dictionaries) {
      batch_rows_ = std::min(batch_rows_,
                             RowsThatFit(arrow::util::TotalBufferSize(*batch), batch->num_rows()));
    }
    return batch;
  }

  storage::Env env_;
  std::string url_;
  std::shared_ptr<ObjectInput> input_;
  bool small_ = false;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<RowGroup> row_groups_;  // After Select(), only those that are wanted.

  Selection selection_;
  std::vector<int> leaves_;
  size_t next_group_ = 0;
  size_t fetched_groups_ = 0;

  int64_t row_ = 0;
  int64_t group_end_ = 0;
  int64_t batch_rows_ = 0;
  int64_t max_batch_rows_ = 0;
  std::unique_ptr<parquet::arrow::FileReader> decoder_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

std::unique_ptr<FileReader> OpenParquet(const storage::Env& env, const std::string& url,
                                        int64_t expected_size) {
  auto reader = std::make_unique<ParquetReader>(env, url);
  reader->Open(expected_size);
  return reader;
}

}  // namespace tarn::codec
