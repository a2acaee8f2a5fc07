#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "write/batches.h"
#include "write/sorted_run.h"

namespace tarn::write {

// The rows of several runs in the order of their keys, and then of the runs, which must outlive it.
// It holds one block of each. For one thread at a time.
class Merge {
 public:
  // Skips the keys below `begin`.
  Merge(std::span<const SortedRun> runs, std::string_view begin, int64_t batch_bytes,
        arrow::MemoryPool* pool);

  // The next rows, keys included. Null if there are none, or none with a key below `end`.
  Batch Next(std::optional<std::string_view> end = std::nullopt);

 private:
  struct Cursor {
    const SortedRun* run = nullptr;
    size_t next_block = 0;
    Batch rows;  // Null at the end.
    const arrow::BinaryArray* keys = nullptr;
    int64_t row_bytes = 0;  // On average.
    int64_t row = 0;
    std::string_view key;
    std::optional<size_t> piece;  // Of the batch in the making, if it has rows of this block.

    void LoadBlock();
    void Advance();
  };

  static bool After(const Cursor* left, const Cursor* right);

  int64_t batch_bytes_;
  arrow::MemoryPool* pool_;
  std::vector<Cursor> cursors_;
  std::vector<Cursor*> heap_;  // Those with rows left, least first.
};

}  // namespace tarn::write
