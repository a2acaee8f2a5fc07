#include "iceberg/inspect/extend.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"
#include "table/arrow_schema.h"

namespace tarn::iceberg::inspect {

std::shared_ptr<arrow::RecordBatch> Extend(const arrow::RecordBatch& batch,
                                           const table::Schema& schema, const table::Row& rest) {
  const table::Schema constants{
      .fields = {schema.fields.begin() + batch.num_columns(), schema.fields.end()}};
  const auto repeated =
      Take(table::ToBatch(constants, {rest}), std::vector<int64_t>(batch.num_rows(), 0));
  arrow::ArrayVector columns = batch.columns();
  columns.insert(columns.end(), repeated->columns().begin(), repeated->columns().end());
  return arrow::RecordBatch::Make(table::ToArrow(schema), batch.num_rows(), std::move(columns));
}

std::shared_ptr<arrow::RecordBatch> Take(const std::shared_ptr<arrow::RecordBatch>& batch,
                                         const std::vector<int64_t>& rows) {
  const arrow::Int64Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows));
  return Unwrap(arrow::compute::Take(arrow::Datum(batch), arrow::Datum(indices))).record_batch();
}

}  // namespace tarn::iceberg::inspect
