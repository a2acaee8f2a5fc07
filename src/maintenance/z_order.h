#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dml/workspace.h"
#include "scan/position_deletes.h"
#include "write/batches.h"

namespace tarn::maintenance {

// Places rows on a curve that keeps those together which are near in several columns at once. It
// interleaves the bits of ranks in a sample, not of values, so that columns weigh the same whatever
// their range or skew.
class ZOrder {
 public:
  // Reads `columns` of `tasks`. They are fields of `schema` that table::FindColumn() finds.
  ZOrder(const dml::Workspace& workspace, std::span<const table::ScanTask* const> tasks,
         const table::Schema& schema, std::vector<table::FieldId> columns,
         scan::PositionDeletes& deletes);

  // Bytes that sort as `rows`, which have that schema, lie on the curve. Safe from any thread.
  std::shared_ptr<arrow::Array> Ranks(const arrow::RecordBatch& rows) const;

 private:
  const table::Schema& schema_;
  std::vector<table::FieldId> columns_;
  arrow::MemoryPool* pool_;
  std::vector<std::vector<std::string>> samples_;  // Sorted keys, for each column.
};

}  // namespace tarn::maintenance
