#include "write/merge.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

namespace tarn::write {
namespace {

// Neighbouring rows of one block.
struct Piece {
  Batch block;
  int64_t offset = 0;
  int32_t length = 0;
};

// `order` has, for each row of the result, the piece whose next row it is.
Batch Interleave(const std::vector<Piece>& pieces, std::vector<int32_t> order,
                 arrow::MemoryPool* pool) {
  std::vector<Batch> slices;
  std::vector<int32_t> next_rows;
  int32_t count = 0;
  for (const Piece& piece : pieces) {
    slices.push_back(piece.block->Slice(piece.offset, piece.length));
    next_rows.push_back(std::exchange(count, count + piece.length));
  }
  Batch rows = Concatenate(std::move(slices), pool);
  if (std::ranges::is_sorted(order)) return rows;
  for (int32_t& index : order) index = next_rows[index]++;
  return TakeRows(*rows, order, pool);
}

}  // namespace

void Merge::Cursor::LoadBlock() {
  piece.reset();
  rows = nullptr;
  if (next_block == run->blocks().size()) return;
  rows = run->Load(next_block);
  row_bytes = 1 + (run->blocks()[next_block++].range.length / rows->num_rows());
  keys = &KeysOf(*rows);
  row = 0;
  key = keys->GetView(0);
}

void Merge::Cursor::Advance() {
  if (++row == keys->length()) return LoadBlock();
  key = keys->GetView(row);
}

bool Merge::After(const Cursor* left, const Cursor* right) {
  const int order = left->key.compare(right->key);
  return order != 0 ? order > 0 : left > right;
}

Merge::Merge(std::span<const SortedRun> runs, std::string_view begin, int64_t batch_bytes,
             arrow::MemoryPool* pool)
    : batch_bytes_(batch_bytes), pool_(pool), cursors_(runs.size()) {
  for (size_t i = 0; i < runs.size(); ++i) {
    Cursor& cursor = cursors_[i];
    cursor.run = &runs[i];
    cursor.next_block = runs[i].Seek(begin);
    cursor.LoadBlock();
    while (cursor.rows && cursor.key < begin) cursor.Advance();
    if (cursor.rows) heap_.push_back(&cursor);
  }
  std::ranges::make_heap(heap_, After);
}

Batch Merge::Next(std::optional<std::string_view> end) {
  std::vector<Piece> pieces;
  std::vector<int32_t> order;
  int64_t bytes = 0;
  const auto wanted = [&](const Cursor& cursor) {
    return cursor.rows && bytes < batch_bytes_ && (!end || cursor.key < *end);
  };
  const auto after = [](const Cursor* left, const Cursor* right) { return After(left, right); };
  for (Cursor& cursor : cursors_) cursor.piece.reset();
  while (!heap_.empty() && wanted(*heap_.front())) {
    std::ranges::pop_heap(heap_, after);
    Cursor& cursor = *heap_.back();
    do {
      if (!cursor.piece) {
        cursor.piece = pieces.size();
        pieces.push_back({cursor.rows, cursor.row});
      }
      ++pieces[*cursor.piece].length;
      order.push_back(static_cast<int32_t>(*cursor.piece));
      bytes += cursor.row_bytes;
      cursor.Advance();
    } while (wanted(cursor) && !After(&cursor, heap_.front()));
    if (cursor.rows) {
      std::ranges::push_heap(heap_, after);
    } else {
      heap_.pop_back();
    }
  }
  return pieces.empty() ? nullptr : Interleave(pieces, std::move(order), pool_);
}

}  // namespace tarn::write
