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

// Rows that wait, on disk if need be, to be written partition by partition in the table's order.
class SortedRows {
 public:
  // It collects rows in `memory_bytes`, and writes them with all that the workspace has.
  SortedRows(Workspace& workspace, const WriteSettings& settings, int64_t memory_bytes);

  // Safe from any thread. `partitions` has a small number for each row.
  void Add(const arrow::RecordBatch& rows, std::span<const int32_t> partitions);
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
  write::Sorter sorter_;
  std::mutex mutex_;
  std::vector<int64_t> bytes_;  // Of each partition, about. 0 only if it has no rows.
};

}  // namespace tarn::dml
