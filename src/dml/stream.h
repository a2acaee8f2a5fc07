#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "dml/rolling_writer.h"

namespace tarn::dml {

// How many more files may be open. Safe from any thread.
class FileSlots {
 public:
  explicit FileSlots(int64_t count) : free_(count) {}

  bool TryTake() {
    int64_t free = free_;
    while (free > 0 && !free_.compare_exchange_weak(free, free - 1)) {
    }
    return free > 0;
  }
  void Return(int64_t count) { free_ += count; }

 private:
  std::atomic<int64_t> free_;
};

// One partition of an unsorted table, whose rows go straight to files. Threads share one file until
// there are enough rows to be worth one for each. Safe from any thread.
class Stream {
 public:
  // The caller has taken a slot for the first file.
  Stream(Workspace& workspace, const WriteSettings& settings, Tuple partition,
         const FileBudget& budget, FileSlots& slots);

  // `lane` stands for the calling thread.
  void Write(size_t lane, const write::Batch& rows);
  int64_t bytes() const { return bytes_; }  // Before encoding.
  // After the last Write(). Returns all slots but the first.
  DataFiles Finish();

 private:
  struct File {
    RollingWriter writer;
    std::mutex mutex;

    explicit File(const Stream& stream)
        : writer(stream.workspace_, stream.settings_, stream.partition_, stream.budget_) {}
  };

  File& Choose(size_t lane);

  Workspace& workspace_;
  const WriteSettings& settings_;
  Tuple partition_;
  FileBudget budget_;
  FileSlots& slots_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int64_t> delayed_bytes_ = 0;  // Those that found their file busy.
  std::mutex mutex_;
  std::map<size_t, File> files_;  // By the lane that opened each.
};

}  // namespace tarn::dml
