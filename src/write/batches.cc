#include "write/batches.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <utility>

#include "base/arrow_status.h"

namespace tarn::write {
namespace {

constexpr int64_t kColumnOverheadBytes = 512;  // The objects around a column's buffers.

void Slice(const Batch& rows, int64_t max_bytes, std::vector<Batch>& slices) {
  const int64_t count = rows->num_rows();
  if (count <= 1 || ValueBytes(*rows) <= max_bytes) {
    slices.push_back(rows);
    return;
  }
  Slice(rows->Slice(0, count / 2), max_bytes, slices);
  Slice(rows->Slice(count / 2), max_bytes, slices);
}

}  // namespace

int64_t HeldBytes(const arrow::RecordBatch& rows) {
  return arrow::util::TotalBufferSize(rows) + (rows.num_columns() * kColumnOverheadBytes);
}

int64_t ValueBytes(const arrow::RecordBatch& rows) {
  return Unwrap(arrow::util::ReferencedBufferSize(rows));
}

Batch TakeRows(const arrow::RecordBatch& rows, std::span<const int32_t> indices,
               arrow::MemoryPool* pool) {
  const arrow::Int32Array wanted(std::ssize(indices),
                                 arrow::Buffer::Wrap(indices.data(), indices.size()));
  arrow::compute::ExecContext context(pool);
  arrow::ArrayVector columns;
  for (const auto& column : rows.columns()) {
    columns.push_back(Unwrap(arrow::compute::Take(
        *column, wanted, arrow::compute::TakeOptions::NoBoundsCheck(), &context)));
  }
  return arrow::RecordBatch::Make(rows.schema(), wanted.length(), std::move(columns));
}

Batch Concatenate(std::vector<Batch> batches, arrow::MemoryPool* pool) {
  if (batches.size() == 1) return batches.front();
  const std::shared_ptr<arrow::Schema> schema = batches.at(0)->schema();
  std::vector<arrow::ArrayVector> pieces(schema->num_fields());
  int64_t rows = 0;
  for (const Batch& batch : batches) {
    for (int i = 0; i < batch->num_columns(); ++i) pieces[i].push_back(batch->column(i));
    rows += batch->num_rows();
  }
  batches.clear();
  arrow::ArrayVector columns;
  for (arrow::ArrayVector& column : pieces) {
    columns.push_back(Unwrap(arrow::Concatenate(std::exchange(column, {}), pool)));
  }
  return arrow::RecordBatch::Make(schema, rows, std::move(columns));
}

std::vector<Batch> SliceByBytes(const Batch& rows, int64_t max_bytes) {
  std::vector<Batch> slices;
  Slice(rows, max_bytes, slices);
  return slices;
}

}  // namespace tarn::write
