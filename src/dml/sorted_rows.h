#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "dml/rolling_writer.h"
#include "write/sorter.h"

namespace tarn::dml {

// Learns where rows go. A strand is some files that are filled one after another. Safe from any
// thread.
class RowTracker {
 public:
  virtual ~RowTracker() = default;
  virtual size_t BeginStrand() = 0;
  // The rows with `tags` are the strand's from its row `offset` on.
  virtual void Place(size_t strand, int64_t offset, const arrow::Array& tags) = 0;
  virtual void EndStrand(size_t strand, const DataFiles& files) = 0;
};

// Rows that wait, on disk if need be, to be written partition by partition in the table's order.
class SortedRows {
 public:
  // It collects rows in `memory_bytes`, and writes them with all that the workspace has.
  // With a `tracker`, rows have one more column than the table, with their tags.
  SortedRows(Workspace& workspace, const WriteSettings& settings, int64_t memory_bytes,
             RowTracker* tracker = nullptr);

  // Safe from any thread. `partitions` has a small number for each row. If any call gives
  // `ranks` all do, and they order the rows that the table's order leaves equal.
  void Add(const arrow::RecordBatch& rows, std::span<const int32_t> partitions,
           std::shared_ptr<arrow::Array> ranks = nullptr);
  // `tuples` has the partition that each of those numbers stands for.
  DataFiles Write(const std::vector<Tuple>& tuples);

 private:
  // The partitions from `first` to before `last`, or some of the keys of one.
  struct Job {
    int32_t first = 0;
    int32_t last = 0;
    std::string begin;
    std::string end;  // Empty: that of each partition.
  };

  std::string KeyOf(int32_t partition) const;  // Below those of its rows.
  std::vector<Job> Divide(size_t workers) const;
  DataFiles Run(const Job& job, const std::vector<Tuple>& tuples, const FileBudget& budget) const;

  Workspace& workspace_;
  const WriteSettings& settings_;
  RowTracker* tracker_;
  write::Sorter sorter_;
  std::mutex mutex_;
  bool ranked_ = false;
  std::vector<int64_t> bytes_;  // Of each partition, about. 0 only if it has no rows.
};

}  // namespace tarn::dml
