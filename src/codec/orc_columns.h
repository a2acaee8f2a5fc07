#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

namespace orc {
class Type;
struct ColumnVectorBatch;
}  // namespace orc

// ORC's columns as Arrow's. Arrow's own adapter gives timestamps in nanoseconds, which cannot hold
// a year before 1677 or after 2262.
namespace tarn::codec {

// The fields of a struct, with their `iceberg.id` as in table::ToArrow().
arrow::FieldVector OrcFields(const orc::Type& type);

// The first `count` values. `type` is from OrcFields().
std::shared_ptr<arrow::ArrayData> FromOrc(const orc::ColumnVectorBatch& values, int64_t count,
                                          const std::shared_ptr<arrow::DataType>& type,
                                          arrow::MemoryPool* pool);

}  // namespace tarn::codec
