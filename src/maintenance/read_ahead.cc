#include "maintenance/read_ahead.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "scan/reader.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

constexpr int64_t kChunkBytes = 4 << 20;
constexpr int64_t kReaderBytes = 32 << 20;  // About the most of its file that a reader holds.
constexpr size_t kLocalFilesAhead = 2;
constexpr size_t kRemoteFilesAhead = 12;

struct Piece {
  write::Batch rows;
  std::vector<int64_t> positions;
};

// The next rows of one file.
struct Chunk {
  std::vector<Piece> pieces;
  std::unique_ptr<scan::Reader> rest;  // Null at the file's end.
};

Chunk ReadChunk(std::unique_ptr<scan::Reader> reader) {
  Chunk chunk;
  for (int64_t bytes = 0; bytes < kChunkBytes;) {
    write::Batch rows = reader->Next();
    if (!rows) return chunk;
    const std::span<const int64_t> positions = reader->positions();
    bytes += write::HeldBytes(*rows) + static_cast<int64_t>(positions.size_bytes());
    chunk.pieces.push_back({std::move(rows), {positions.begin(), positions.end()}});
  }
  chunk.rest = std::move(reader);
  return chunk;
}

int64_t CostOf(const table::ScanTask& task) {
  return kChunkBytes + std::min(task.file.size_bytes, kReaderBytes);
}

}  // namespace

void ReadInOrder(const dml::Workspace& workspace, std::span<const table::ScanTask* const> tasks,
                 const table::Schema& projection, scan::PositionDeletes& deletes,
                 int64_t memory_bytes, const RowVisitor& visit) {
  if (tasks.empty()) return;
  const bool local = storage::ParseUrl(tasks[0]->file.path).kind == storage::Url::Kind::kLocal;
  const size_t most_files = local ? kLocalFilesAhead : kRemoteFilesAhead;
  std::deque<std::future<Chunk>> window;  // For the files from `current` on.
  int64_t window_bytes = 0;
  size_t current = 0;
  const auto fill = [&] {
    while (window.size() < most_files && current + window.size() < tasks.size()) {
      const table::ScanTask* task = tasks[current + window.size()];
      if (!window.empty() && window_bytes + CostOf(*task) > memory_bytes) return;
      window_bytes += CostOf(*task);
      window.push_back(std::async(std::launch::async, [&, task] {
        return ReadChunk(
            std::make_unique<scan::Reader>(workspace.env(), *task, projection, deletes));
      }));
    }
  };
  fill();
  while (!window.empty()) {
    workspace.ThrowIfStopped();
    const size_t task = current;
    Chunk chunk = window.front().get();
    if (chunk.rest) {
      window.front() = std::async(std::launch::async, ReadChunk, std::move(chunk.rest));
    } else {
      window.pop_front();
      window_bytes -= CostOf(*tasks[current++]);
      fill();
    }
    for (const Piece& piece : chunk.pieces) visit(task, piece.rows, piece.positions);
  }
}

}  // namespace tarn::maintenance
