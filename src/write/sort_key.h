#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>

namespace tarn::write {

struct KeyColumn {
  std::shared_ptr<arrow::Array> values;  // Of a type of table::ToArrow() that is not nested.
  bool descending = false;
  bool nulls_first = true;
};

// A key for each row, whose bytes compare as the rows do by `columns`, of which there is at least
// one. Values rank as in table::Compare(): all NaNs are equal and last, and -0.0 is below 0.0. The
// key of the first columns is a prefix of the key of all.
std::shared_ptr<arrow::BinaryArray> EncodeKeys(std::span<const KeyColumn> columns,
                                               arrow::MemoryPool* pool);

}  // namespace tarn::write
