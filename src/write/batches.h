#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tarn::write {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// The memory that holding `rows` keeps in use, that of a slice's parent included.
int64_t HeldBytes(const arrow::RecordBatch& rows);
// The size of its own values.
int64_t ValueBytes(const arrow::RecordBatch& rows);

Batch TakeRows(const arrow::RecordBatch& rows, std::span<const int32_t> indices,
               arrow::MemoryPool* pool);
// At least one batch, all of one schema. It lets go of each column as soon as that is copied.
Batch Concatenate(std::vector<Batch> batches, arrow::MemoryPool* pool);
// Slices, in order. Only one of a single row is larger than `max_bytes`.
std::vector<Batch> SliceByBytes(const Batch& rows, int64_t max_bytes);

}  // namespace tarn::write
