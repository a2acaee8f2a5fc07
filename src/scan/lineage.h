#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/env.h"
#include "table/scan_task.h"

namespace tarn::scan {

// Whether the file has a `_row_id` column. It reads the footer.
bool StoresRowIds(const storage::Env& env, const table::DataFile& file);

// Gives rows the `_row_id` and `_last_updated_sequence_number` that they inherit from their file.
class Lineage {
 public:
  Lineage(const table::ScanTask& task, const table::Schema& projection);

  // Replaces the NULLs in those columns. `positions` are those of `rows` in the file.
  std::shared_ptr<arrow::RecordBatch> Inherit(std::shared_ptr<arrow::RecordBatch> rows,
                                              std::span<const int64_t> positions,
                                              arrow::MemoryPool* pool) const;

 private:
  struct Column {
    int index = 0;
    int64_t base = 0;
    bool adds_position = false;
  };

  std::vector<Column> columns_;
};

}  // namespace tarn::scan
