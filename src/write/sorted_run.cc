#include "write/sorted_run.h"

#include <arrow/array/array_binary.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/endian.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/arrow_status.h"

namespace tarn::write {
namespace {

constexpr int kMaxNesting = 1024;  // Above any table's. Arrow's default is 64.
constexpr int64_t kBlocksPerTake = 3;

// Most comparisons end within the head, without a look at the keys themselves.
struct Entry {
  std::array<uint64_t, 2> head;
  int32_t size;
  int32_t row;
};
static_assert(sizeof(Entry) == kSortBytesPerRow);

std::vector<Entry> SortKeys(const arrow::BinaryArray& keys) {
  constexpr int32_t kHeadBytes = sizeof(Entry::head);
  std::vector<Entry> entries(keys.length());
  for (int32_t row = 0; row < keys.length(); ++row) {
    Entry& entry = entries[row];
    entry.size = keys.value_length(row);
    entry.row = row;
    keys.GetView(row).copy(reinterpret_cast<char*>(entry.head.data()), kHeadBytes);
    for (uint64_t& word : entry.head) word = arrow::bit_util::FromBigEndian(word);
  }
  const auto before = [&keys](const Entry& left, const Entry& right) {
    if (left.head[0] != right.head[0]) return left.head[0] < right.head[0];
    if (left.head[1] != right.head[1]) return left.head[1] < right.head[1];
    const int order = std::min(left.size, right.size) <= kHeadBytes
                          ? left.size - right.size
                          : keys.GetView(left.row).compare(keys.GetView(right.row));
    return order != 0 ? order < 0 : left.row < right.row;
  };
  if (!std::ranges::is_sorted(entries, before)) std::ranges::sort(entries, before);
  return entries;
}

}  // namespace

SpillFile::SpillFile(const std::filesystem::path& folder, Random& random)
    : file_(folder / ("sort-" + random.Uuid()), File::Mode::kCreate, 0600) {
  unlink(file_.path().c_str());
}

table::ByteRange SpillFile::Append(const arrow::RecordBatch& rows, arrow::MemoryPool* pool) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.memory_pool = pool;
  options.max_recursion_depth = kMaxNesting;
  options.use_threads = false;
  const auto bytes = Unwrap(arrow::ipc::SerializeRecordBatch(rows, options));
  const table::ByteRange range{size_.fetch_add(bytes->size()), bytes->size()};
  file_.WriteAt(range.offset, std::string_view(*bytes));
  return range;
}

Batch SpillFile::Read(table::ByteRange range, const std::shared_ptr<arrow::Schema>& schema,
                      arrow::MemoryPool* pool) const {
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(range.length, pool));
  file_.ReadAt(range.offset, {bytes->mutable_data_as<char>(), static_cast<size_t>(range.length)});
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.memory_pool = pool;
  options.max_recursion_depth = kMaxNesting;
  options.use_threads = false;
  arrow::io::BufferReader stream(bytes);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return Unwrap(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, options, &stream));
}

SortedRun::SortedRun(std::shared_ptr<SpillFile> file, int64_t block_bytes, arrow::MemoryPool* pool)
    : file_(std::move(file)), block_bytes_(block_bytes), pool_(pool) {}

void SortedRun::Append(const Batch& rows) {
  schema_ = rows->schema();
  for (const Batch& slice : SliceByBytes(rows, block_bytes_)) {
    Block block{.first_key = std::string(KeysOf(*slice).GetView(0).substr(0, kMaxSeekKeyBytes))};
    block.range = file_ ? file_->Append(*slice, pool_) : table::ByteRange{0, ValueBytes(*slice)};
    if (!file_) block.rows = slice;
    blocks_.push_back(std::move(block));
  }
}

void SortedRun::Sort(std::vector<Batch> batches) {
  const Batch rows = Concatenate(std::move(batches), pool_);
  const std::vector<Entry> entries = SortKeys(KeysOf(*rows));
  const auto rows_per_take = static_cast<size_t>(
      1 + (kBlocksPerTake * block_bytes_ * rows->num_rows() / ValueBytes(*rows)));
  std::vector<int32_t> indices;
  for (const Entry& entry : entries) {
    indices.push_back(entry.row);
    if (indices.size() < rows_per_take && &entry != &entries.back()) continue;
    Append(TakeRows(*rows, indices, pool_));
    indices.clear();
  }
}

size_t SortedRun::Seek(std::string_view key) const {
  TARN_CHECK(key.size() <= kMaxSeekKeyBytes);
  const auto later = std::ranges::partition_point(
      blocks_, [key](const Block& block) { return block.first_key < key; });
  return later == blocks_.begin() ? 0 : later - blocks_.begin() - 1;
}

Batch SortedRun::Load(size_t block) const {
  return file_ ? file_->Read(blocks_[block].range, schema_, pool_) : blocks_[block].rows;
}

const arrow::BinaryArray& KeysOf(const arrow::RecordBatch& rows) {
  return static_cast<const arrow::BinaryArray&>(*rows.columns().back());
}

}  // namespace tarn::write
