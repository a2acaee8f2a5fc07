#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "table/schema.h"

// In each of these, `rows` starts with the columns of `schema`. What lies below a NULL struct, list
// or map is no value, and is not checked.
namespace tarn::write {

// Code::kInvalid, naming the field, for NULL in a required one at any depth.
void CheckRequired(const table::Schema& schema, const arrow::RecordBatch& rows);

// Code::kInvalid, naming the field, for an infinite date or timestamp, or the time 24:00.
void CheckRanges(const table::Schema& schema, const arrow::RecordBatch& rows);

// For rows that pass CheckRequired(). Parquet's writer refuses NULL in a required field even below
// a NULL parent. No values are copied.
std::shared_ptr<arrow::RecordBatch> WithoutHiddenNulls(const table::Schema& schema,
                                                       const arrow::RecordBatch& rows);

}  // namespace tarn::write
