#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/random.h"
#include "table/data_file.h"
#include "write/batches.h"

namespace tarn::write {

// Batches in Arrow's IPC form, in a file that has no name and so ends with its process. Safe from
// any thread.
class SpillFile {
 public:
  SpillFile(const std::filesystem::path& folder, Random& random);

  table::ByteRange Append(const arrow::RecordBatch& rows, arrow::MemoryPool* pool);
  Batch Read(table::ByteRange range, const std::shared_ptr<arrow::Schema>& schema,
             arrow::MemoryPool* pool) const;

 private:
  File file_;
  std::atomic<int64_t> size_ = 0;
};

// The longest key at which reading can start.
inline constexpr size_t kMaxSeekKeyBytes = 128;

// Rows in the order of their last column, a binary key, in blocks that are read one at a time.
// Once it is written, any number of threads may read it.
class SortedRun {
 public:
  struct Block {
    std::string first_key;  // Cut to kMaxSeekKeyBytes.
    table::ByteRange range;
    Batch rows;  // Null if spilled.
  };

  // With no `file` the run stays in memory.
  SortedRun(std::shared_ptr<SpillFile> file, int64_t block_bytes, arrow::MemoryPool* pool);

  void Append(const Batch& rows);
  // Appends all of `batches`, sorted. Rows with equal keys keep their order.
  void Sort(std::vector<Batch> batches);

  const std::vector<Block>& blocks() const { return blocks_; }
  // The first block that may hold `key` or a greater one.
  size_t Seek(std::string_view key) const;
  Batch Load(size_t block) const;

 private:
  std::shared_ptr<SpillFile> file_;
  int64_t block_bytes_;
  arrow::MemoryPool* pool_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Block> blocks_;
};

// What Sort() needs for each row, beside the row.
inline constexpr int64_t kSortBytesPerRow = 24;

const arrow::BinaryArray& KeysOf(const arrow::RecordBatch& rows);

}  // namespace tarn::write
