#include "codec/avro_reader.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "codec/avro_columns.h"
#include "codec/avro_file.h"
#include "codec/parquet_io.h"

namespace tarn::codec {
namespace {

constexpr int64_t kRequestBytes = 8 << 20;  // The header must fit in the first.
constexpr int64_t kBlockStartBytes = 20;    // Two numbers.
constexpr int64_t kBatchBytes = 8 << 20;
constexpr int64_t kBatchRows = 8 << 10;

// The part of a file that was read last.
class Window {
 public:
  Window(storage::ObjectStore& store, const std::string& url, int64_t expected_size)
      : store_(store), url_(url) {
    if (expected_size > 0 && expected_size <= kRequestBytes) {
      bytes_ = store.Get(url);
      size_ = std::ssize(bytes_);
    } else {
      size_ = store.Stat(url).size;
    }
  }

  int64_t size() const { return size_; }

  // Shorter where the file ends. Valid until the next call, whose offset must be no lower.
  std::string_view Read(int64_t offset, int64_t length) {
    length = std::min(length, size_ - offset);
    if (offset + length > start_ + std::ssize(bytes_)) {
      start_ = offset;
      bytes_.resize(std::min(std::max(length, kRequestBytes), size_ - offset));
      store_.ReadAt(url_, offset, bytes_);
    }
    return std::string_view(bytes_).substr(offset - start_, length);
  }

 private:
  storage::ObjectStore& store_;
  std::string url_;
  int64_t size_ = 0;
  int64_t start_ = 0;
  std::string bytes_;
};

class AvroRows final : public FileReader {
 public:
  AvroRows(const storage::Env& env, const std::string& url, int64_t expected_size,
           int64_t expected_rows)
      : pool_(env.memory.pool()),
        url_(url),
        expected_rows_(expected_rows),
        file_(env.store, url, expected_size),
        head_(file_.Read(0, kRequestBytes)),
        next_{.offset = static_cast<int64_t>(head_.size_bytes())} {
    if (head_.schema().kind != AvroType::Kind::kRecord) {
      throw Error(Code::kCorrupt, "its rows are not records");
    }
    schema_ = arrow::schema(AvroFields(head_.schema()));
  }

  const std::shared_ptr<arrow::Schema>& schema() const override { return schema_; }

  void Select(Selection selection) override {
    wants_ = std::move(selection.wants);
    GuardRead(url_, [&] { columns_.emplace(head_.schema(), selection.columns, pool_); });
  }

  Batch Next() override {
    Batch batch;
    GuardRead(url_, [&] {
      if (!HasRow()) return;
      batch.first_row = row_;
      do {
        columns_.value().Append(records_);
        if (++row_ == next_.first_row && records_.remaining() > 0) ThrowMiscounted();
      } while (columns_->rows() < kBatchRows && columns_->bytes() < kBatchBytes && HasRow() &&
               row_ == batch.first_row + columns_->rows());
      batch.rows = columns_->Finish();
    });
    return batch;
  }

 private:
  [[noreturn]] static void ThrowMiscounted() {
    throw Error(Code::kCorrupt, "an Avro block does not hold the records that it counts");
  }

  // Moves on to a block that is wanted, if the present one is used up.
  bool HasRow() {
    while (row_ == next_.first_row && next_.offset < file_.size()) StartBlock();
    if (row_ < next_.first_row) return true;
    if (expected_rows_ > 0 && row_ != expected_rows_) {
      throw Error(Code::kCorrupt, "it holds {} rows, but the manifest counts {}", row_,
                  expected_rows_);
    }
    return false;
  }

  void StartBlock() {
    RowGroup block = next_;
    const std::string_view start = file_.Read(block.offset, kBlockStartBytes);
    AvroDecoder numbers(start);
    block.rows = numbers.ReadLong();
    const int64_t stored_bytes = numbers.ReadLong();
    const auto offset = block.offset + static_cast<int64_t>(start.size() - numbers.remaining());
    if (stored_bytes < 0 || stored_bytes > file_.size() - offset - int64_t{kAvroSyncBytes}) {
      throw Error(Code::kCorrupt, "an Avro block is cut short");
    }
    if (std::cmp_greater(stored_bytes, kMaxAvroBlockBytes)) {
      throw Error(Code::kCorrupt, "an Avro block is past the limit of {} bytes",
                  kMaxAvroBlockBytes);
    }
    if (block.rows < 0 || std::cmp_greater(block.rows, kMaxAvroBlockBytes)) ThrowMiscounted();
    const int64_t length = stored_bytes + int64_t{kAvroSyncBytes};
    const std::string_view stored = file_.Read(offset, length);
    head_.CheckMarker(stored.substr(stored_bytes));
    next_ = {.index = block.index + 1, .offset = offset + length, .first_row = row_ + block.rows};
    if (wants_ && !wants_(block)) {
      row_ = next_.first_row;
      return;
    }
    block_ = head_.Decompress(stored.substr(0, stored_bytes));
    if (block.rows > std::ssize(block_) || (block.rows == 0 && !block_.empty())) ThrowMiscounted();
    records_ = AvroDecoder(block_);
  }

  arrow::MemoryPool* pool_;
  std::string url_;
  int64_t expected_rows_;
  Window file_;
  AvroHead head_;
  std::shared_ptr<arrow::Schema> schema_;
  std::function<bool(const RowGroup&)> wants_;
  std::optional<AvroColumns> columns_;

  RowGroup next_;  // Where the block after the present one starts.
  int64_t row_ = 0;
  std::string block_;
  AvroDecoder records_{""};
};

}  // namespace

std::unique_ptr<FileReader> OpenAvro(const storage::Env& env, const std::string& url,
                                     int64_t expected_size, int64_t expected_rows) {
  std::unique_ptr<FileReader> reader;
  GuardRead(url,
            [&] { reader = std::make_unique<AvroRows>(env, url, expected_size, expected_rows); });
  return reader;
}

}  // namespace tarn::codec
