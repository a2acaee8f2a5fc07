#pragma once

#include <deque>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/crew.h"
#include "engine/bridge/file_scan.h"
#include "engine/bridge/parquet_scan.h"
#include "engine/bridge/plain/wanted_files.h"

namespace tarn::engine {

// Lists the plain files of one scan, and deals their pieces out in order. Files are opened, and the
// pieces of large ones begun, ahead on other threads. Safe from any thread.
class PlainQueue {
 public:
  struct Turn {
    std::unique_ptr<Piece> piece;  // Null at the end.
    uint64_t number = 0;           // The piece's place in the scan.
  };

  // `places` has the source's column for each of the request's.
  PlainQueue(PlainFiles source, PathFilter filter, ScanRequest request,
             std::vector<std::optional<size_t>> places);

  Turn Next(duckdb::ExecutionContext& execution);

  const ScanRequest& request() const { return request_; }
  int64_t files_read() const { return files_read_; }
  int64_t files_pruned() const { return wanted_.pruned(); }

 private:
  struct File;
  class FilePiece;

  std::shared_ptr<File> Open(storage::ObjectInfo info) const;
  void OpenAhead();
  bool NextFile();
  bool AddPiece(duckdb::ExecutionContext& execution);
  bool MayRunAhead() const;

  PlainFiles source_;
  ScanRequest request_;
  std::vector<std::optional<size_t>> places_;
  ParquetOpener parquet_;
  int64_t budget_bytes_;  // For each kind of work ahead.
  std::atomic<int64_t> files_read_ = 0;

  std::mutex mutex_;
  WantedFiles wanted_;
  int64_t listed_bytes_ = 0;
  uint64_t next_number_ = 0;
  std::exception_ptr failure_;
  std::shared_ptr<File> file_;
  // Each has the bytes that it may hold.
  std::deque<std::pair<std::future<std::shared_ptr<File>>, int64_t>> opening_;
  // These two are last, because destroying them waits for work that uses the rest.
  std::deque<std::pair<std::unique_ptr<Piece>, int64_t>> ready_;
  Crew openers_;
};

}  // namespace tarn::engine
