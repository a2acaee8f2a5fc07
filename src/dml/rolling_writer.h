#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "dml/partitioner.h"
#include "dml/settings.h"
#include "dml/workspace.h"
#include "write/batches.h"
#include "write/data_writer.h"

namespace tarn::dml {

using DataFiles = std::vector<table::DataFile>;

void Append(DataFiles more, DataFiles& files);

// How open files share some memory.
struct FileBudget {
  int64_t row_group_bytes = 0;
  int64_t file_bytes = 0;  // All that one open file holds.
};

// Shrinks row groups, down to a size that still scans well, until a file fits in `memory_bytes`.
FileBudget FitFile(const WriteSettings& settings, int64_t memory_bytes);

// Writes rows of one partition, in their order, to files of the target size. If the table has a
// sort order, the rows must come in it. For one thread at a time. `workspace` and `settings` must
// outlive it.
class RollingWriter {
 public:
  RollingWriter(Workspace& workspace, const WriteSettings& settings, Tuple partition,
                const FileBudget& budget);

  void Write(const write::Batch& rows);  // The batch may be held.
  DataFiles Finish();

 private:
  void Flush();
  void Roll();

  Workspace& workspace_;
  const WriteSettings& settings_;
  Tuple partition_;
  int64_t row_group_bytes_;
  // Small batches are slow to encode, and too few rows to choose a file's encodings by.
  std::vector<write::Batch> held_;
  int64_t held_rows_ = 0;
  int64_t held_bytes_ = 0;
  std::unique_ptr<write::DataWriter> file_;
  DataFiles files_;
};

}  // namespace tarn::dml
