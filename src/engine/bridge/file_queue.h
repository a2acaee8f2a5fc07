#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/crew.h"
#include "engine/bridge/file_scan.h"
#include "engine/bridge/parquet_scan.h"
#include "engine/bridge/table_scan.h"

namespace tarn::engine {

// Gives each file the same number in every copy of a scan, though they may plan different files.
// Safe from any thread.
class FileNumbers {
 public:
  // Files that have no number yet get theirs in this order.
  std::vector<int64_t> Assign(const std::vector<table::ScanTask>& tasks);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, int>, int64_t> numbers_;  // A table may list a path twice.
};

// Plans one scan's files and deals their pieces out in order. Files are opened ahead on other
// threads, so that the requests for their footers and deletes overlap. Safe from any thread.
class FileQueue {
 public:
  struct Turn {
    std::unique_ptr<Piece> piece;  // Null at the end.
    uint64_t number = 0;           // The piece's place in the scan.
    const std::string* path = nullptr;
  };

  FileQueue(const BoundScan& bound, ScanRequest request);

  Turn Next(duckdb::ExecutionContext& execution);

  const ScanRequest& request() const { return request_; }
  int64_t planned_rows() const { return planned_rows_; }
  size_t planned_files() const { return tasks_.size(); }
  size_t files_read() const { return files_read_; }  // Not those that metadata answers for.
  double progress() const { return progress_; }      // From 0 to 1.

 private:
  struct Opening {
    const table::ScanTask* task;
    bool read;
    std::future<std::unique_ptr<FileScan>> file;
  };

  table::Predicate TightenedFilter() const;
  std::optional<duckdb::Value> KnownValue(const ScanColumn& column, size_t task) const;
  std::optional<FileRequest> RequestFor(size_t task) const;
  std::unique_ptr<FileScan> Open(const FileRequest& request) const;
  void OpenAhead();
  bool NextFile();

  std::shared_ptr<const table::Table> table_;
  ScanRequest request_;
  ParquetOpener parquet_;
  std::vector<table::ScanTask> tasks_;
  std::vector<int64_t> numbers_;  // For each task, if a column asks for them.
  int64_t planned_rows_ = 0;
  std::atomic<size_t> files_read_ = 0;
  std::atomic<double> progress_ = 0;

  std::mutex mutex_;
  size_t next_task_ = 0;
  size_t files_used_ = 0;
  uint64_t next_number_ = 0;
  uint64_t first_number_ = 0;  // Of the current file's pieces.
  int64_t passed_rows_ = 0;
  std::exception_ptr failure_;
  const table::ScanTask* task_ = nullptr;
  std::unique_ptr<FileScan> file_;
  std::deque<Opening> ahead_;
  Crew openers_;  // Last, because destroying it waits for work that uses the rest.
};

}  // namespace tarn::engine
