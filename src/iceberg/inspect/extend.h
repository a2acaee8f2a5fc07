#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "table/computed_table.h"

namespace tarn::iceberg::inspect {

// A batch of `schema`: the columns of `batch`, and then the values of `rest` in every row.
std::shared_ptr<arrow::RecordBatch> Extend(const arrow::RecordBatch& batch,
                                           const table::Schema& schema, const table::Row& rest);

// The rows of `batch` at `rows`.
std::shared_ptr<arrow::RecordBatch> Take(const std::shared_ptr<arrow::RecordBatch>& batch,
                                         const std::vector<int64_t>& rows);

}  // namespace tarn::iceberg::inspect
