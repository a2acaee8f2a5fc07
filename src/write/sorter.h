#pragma once

#include <arrow/type_fwd.h>

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "storage/env.h"
#include "write/batches.h"
#include "write/merge.h"
#include "write/sorted_run.h"

namespace tarn::write {

// Code::kCancelled if a stop was requested.
void ThrowIfStopped(const std::stop_token& stop);

// Sorts any number of rows by keys from EncodeKeys(), in bounded memory. Rows with equal keys keep
// their order.
class Sorter {
 public:
  struct Options {
    int64_t memory_bytes = 0;  // Once it is sealed, it holds less than half.
    std::filesystem::path spill_folder;
    std::stop_token stop;
  };

  Sorter(const storage::Env& env, Options options);

  // Safe from any thread. All batches have one schema.
  void Add(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::BinaryArray>& keys);
  // Call it once, after the last Add(). The rest is then safe from any thread.
  void Seal();

  // The rows from the key `begin` on, with their key as one more column. `begin` has at most
  // kMaxSeekKeyBytes.
  Merge Read(std::string_view begin = {}) const;
  int64_t read_bytes() const;  // The memory that each Merge needs.
  // Ascending keys that cut the rows between `begin` and `end` into at most `parts` of about equal
  // size.
  std::vector<std::string> Split(std::string_view begin, std::string_view end, size_t parts) const;

 private:
  void Spill(std::unique_lock<std::mutex>& lock);
  void MergeRuns(size_t fan_in);
  int64_t LargestBlockBytes() const;

  storage::Env env_;
  Options options_;
  int64_t max_spillers_;
  int64_t run_bytes_;

  std::mutex mutex_;
  std::condition_variable spilled_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t block_bytes_ = 0;
  std::vector<Batch> held_;
  int64_t held_bytes_ = 0;
  int64_t spillers_ = 0;
  bool failed_ = false;
  std::shared_ptr<SpillFile> file_;
  std::vector<SortedRun> runs_;
};

}  // namespace tarn::write
