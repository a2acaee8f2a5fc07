#include "codec/orc_reader.h"

#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <orc/Exceptions.hh>
#include <orc/OrcFile.hh>
#include <utility>
#include <vector>

#include "base/arrow_status.h"
#include "codec/arrow_fields.h"
#include "codec/orc_columns.h"
#include "codec/parquet_io.h"

namespace tarn::codec {
namespace {

using arrow::io::ReadRange;

constexpr int64_t kSmallFileBytes = 512 << 10;  // Such a file takes one request in all.
constexpr int64_t kHoleBytes = 32 << 10;        // Cheaper to read through than to skip.
constexpr int64_t kRequestBytes = 4 << 20;
constexpr int64_t kReadAheadBytes = 32 << 20;  // What a stripe has beyond that is streamed.

constexpr int64_t kBatchBytes = 8 << 20;
constexpr int64_t kBatchRows = 8 << 10;
// Nothing says how wide rows are, so batches start this small and grow this fast.
constexpr int64_t kCautiousRows = 16;
constexpr int64_t kBatchGrowth = 8;

class Stream final : public orc::InputStream {
 public:
  Stream(std::shared_ptr<ObjectInput> input, std::string url)
      : input_(std::move(input)), url_(std::move(url)) {}

  uint64_t getLength() const override { return Unwrap(input_->GetSize()); }
  uint64_t getNaturalReadSize() const override { return kRequestBytes; }
  const std::string& getName() const override { return url_; }
  void read(void* into, uint64_t length, uint64_t offset) override {
    if (offset > getLength() || length > getLength() - offset) {
      throw Error(Code::kCorrupt, "it is cut short");
    }
    if (length == 0) return;
    Check(
        input_->ReadAt(static_cast<int64_t>(offset), static_cast<int64_t>(length), into).status());
  }

 private:
  std::shared_ptr<ObjectInput> input_;
  std::string url_;
};

// Counts what the library holds, and refuses the sizes that only a damaged file asks for.
class Pool final : public orc::MemoryPool {
 public:
  explicit Pool(arrow::MemoryPool* pool) : pool_(pool) {}

  char* malloc(uint64_t bytes) override {
    if (bytes > kMaxBytes) throw Error(Code::kCorrupt, "it asks for a buffer of {} bytes", bytes);
    const int64_t size = static_cast<int64_t>(bytes) + kHeaderBytes;
    uint8_t* start = nullptr;
    Check(pool_->Allocate(size, &start));
    std::memcpy(start, &size, sizeof size);
    return reinterpret_cast<char*>(start + kHeaderBytes);
  }

  void free(char* buffer) override {
    if (buffer == nullptr) return;
    uint8_t* start = reinterpret_cast<uint8_t*>(buffer) - kHeaderBytes;
    int64_t size = 0;
    std::memcpy(&size, start, sizeof size);
    pool_->Free(start, size);
  }

 private:
  static constexpr uint64_t kMaxBytes = uint64_t{1} << 30;
  static constexpr int64_t kHeaderBytes = 64;  // Holds the size, and keeps the alignment.

  arrow::MemoryPool* pool_;
};

// The requests that fetch the smallest of `streams`, which would each take one of their own.
std::vector<ReadRange> PlanRequests(std::vector<std::pair<uint64_t, uint64_t>> streams,
                                    uint64_t file_size) {
  std::ranges::sort(streams, {}, &std::pair<uint64_t, uint64_t>::second);
  std::vector<ReadRange> chosen;
  uint64_t bytes = 0;
  for (const auto& [offset, length] : streams) {
    if (length == 0 || offset > file_size || length > file_size - offset) continue;
    bytes += length + kHoleBytes;
    if (bytes > kReadAheadBytes) break;
    chosen.push_back({static_cast<int64_t>(offset), static_cast<int64_t>(length)});
  }
  std::ranges::sort(chosen, {}, &ReadRange::offset);
  std::vector<ReadRange> requests;
  for (const ReadRange& range : chosen) {
    ReadRange* last = requests.empty() ? nullptr : &requests.back();
    if (last != nullptr && last->length < kRequestBytes &&
        range.offset - last->offset - last->length <= kHoleBytes) {
      last->length = std::max(last->length, range.offset + range.length - last->offset);
    } else {
      requests.push_back(range);
    }
  }
  return requests;
}

class OrcReader final : public FileReader {
 public:
  OrcReader(const storage::Env& env, std::string url)
      : env_(env), url_(std::move(url)), pool_(env.memory.pool()) {}

  void Open(int64_t expected_size) {
    try {
      if (expected_size > 0) return ReadFooter(expected_size);
    } catch (const Error& error) {
      if (error.code() != Code::kCorrupt) throw;
    }
    ReadFooter(env_.store.Stat(url_).size);
  }

  const std::shared_ptr<arrow::Schema>& schema() const override { return schema_; }

  void Select(Selection selection) override {
    columns_ = std::move(selection.columns);
    if (selection.wants) std::erase_if(stripes_, std::not_fn(selection.wants));
  }

  Batch Next() override {
    Batch batch;
    Guard([&] {
      while (row_ == stripe_end_) {
        if (next_stripe_ == stripes_.size()) return;
        StartStripe(stripes_[next_stripe_++]);
      }
      batch = {ReadBatch(), row_};
      row_ += batch.rows->num_rows();
    });
    return batch;
  }

  void SkipTowards(int64_t row) override {
    if (row >= stripe_end_) row_ = stripe_end_;
  }

 private:
  void Guard(const std::function<void()>& work) const {
    GuardRead(url_, [&] {
      try {
        work();
      } catch (const Error&) {
        throw;
      } catch (const orc::NotImplementedYet& error) {
        throw Error(Code::kUnsupported, "{}", error.what());
      } catch (const std::exception& error) {
        throw Error(Code::kCorrupt, "bad ORC data: {}", error.what());
      }
    });
  }

  void ReadFooter(int64_t size) {
    Guard([&] {
      stripes_.clear();
      input_ = std::make_shared<ObjectInput>(env_, url_, size);
      small_ = size <= kSmallFileBytes;
      if (small_) input_->Prefetch(std::array{ReadRange{0, size}});
      orc::ReaderOptions options;
      options.setMemoryPool(pool_);
      file_ = orc::createReader(std::make_unique<Stream>(input_, url_), options);
      if (file_->getType().getKind() != orc::STRUCT) {
        throw Error(Code::kCorrupt, "its rows are not structs");
      }
      schema_ = arrow::schema(OrcFields(file_->getType()));
      int64_t rows = 0;
      for (int i = 0; std::cmp_less(i, file_->getNumberOfStripes()); ++i) {
        const auto stripe = file_->getStripe(i);
        stripes_.push_back({i, static_cast<int64_t>(stripe->getOffset()), rows,
                            static_cast<int64_t>(stripe->getNumberOfRows())});
        if (stripes_.back().offset < 0 ||
            __builtin_add_overflow(rows, stripe->getNumberOfRows(), &rows)) {
          throw Error(Code::kCorrupt, "stripe {} has an impossible place or size", i);
        }
      }
      if (std::cmp_not_equal(rows, file_->getNumberOfRows())) {
        throw Error(Code::kCorrupt, "its stripes do not hold the rows that it counts");
      }
    });
  }

  void StartStripe(const RowGroup& stripe) {
    values_.reset();
    rows_.reset();
    row_ = stripe.first_row;
    stripe_end_ = row_ + stripe.rows;
    if (stripe.rows == 0 || columns_.empty()) return;
    std::list<uint64_t> types;
    for (const int column : columns_)
      types.push_back(file_->getType().getSubtype(column)->getColumnId());
    if (!small_) {
      input_->Prefetch(
          PlanRequests(file_->preBufferRange({static_cast<uint32_t>(stripe.index)}, types),
                       file_->getFileLength()));
    }
    orc::RowReaderOptions options;
    options.includeTypes(types).range(stripe.offset, 1);
    rows_ = file_->createRowReader(options);
  }

  std::shared_ptr<arrow::RecordBatch> ReadBatch() {
    if (columns_.empty()) return ValidBatch({}, std::min(kBatchRows, stripe_end_ - row_));
    if (values_ == nullptr || std::cmp_not_equal(values_->capacity, batch_rows_)) {
      values_ = rows_->createRowBatch(batch_rows_);
    }
    if (!rows_->next(*values_) || std::cmp_greater(values_->numElements, stripe_end_ - row_)) {
      throw Error(Code::kCorrupt, "a stripe does not hold the rows that it counts");
    }
    const auto count = static_cast<int64_t>(values_->numElements);
    const auto& fields = dynamic_cast<const orc::StructVectorBatch&>(*values_).fields;
    arrow::ArrayDataVector arrays;
    for (size_t i = 0; i < columns_.size(); ++i) {
      arrays.push_back(
          FromOrc(*fields.at(i), count, schema_->field(columns_[i])->type(), env_.memory.pool()));
    }
    auto batch = ValidBatch(arrays, count);
    const int64_t row_bytes = std::max<int64_t>(arrow::util::TotalBufferSize(*batch) / count, 1);
    batch_rows_ = std::clamp<int64_t>(kBatchBytes / row_bytes, 1,
                                      std::min(batch_rows_ * kBatchGrowth, kBatchRows));
    return batch;
  }

  storage::Env env_;
  std::string url_;
  Pool pool_;
  std::shared_ptr<ObjectInput> input_;
  bool small_ = false;
  std::unique_ptr<orc::Reader> file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<RowGroup> stripes_;  // After Select(), only those that are wanted.
  std::vector<int> columns_;

  size_t next_stripe_ = 0;
  int64_t row_ = 0;
  int64_t stripe_end_ = 0;
  int64_t batch_rows_ = kCautiousRows;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> values_;
};

}  // namespace

std::unique_ptr<FileReader> OpenOrc(const storage::Env& env, const std::string& url,
                                    int64_t expected_size) {
  auto reader = std::make_unique<OrcReader>(env, url);
  reader->Open(expected_size);
  return reader;
}

}  // namespace tarn::codec
