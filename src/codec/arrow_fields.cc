#include "codec/arrow_fields.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <utility>

#include "base/arrow_status.h"
#include "table/arrow_schema.h"

namespace tarn::codec {

std::shared_ptr<arrow::Field> FieldWithId(std::string name, std::shared_ptr<arrow::DataType> type,
                                          std::optional<int32_t> id) {
  return arrow::field(
      std::move(name), std::move(type), /*nullable=*/true,
      id ? arrow::key_value_metadata({table::kFieldIdKey}, {std::to_string(*id)}) : nullptr);
}

std::shared_ptr<arrow::DataType> UnreadableType() {
  return arrow::dense_union(arrow::FieldVector());
}

void ThrowUnreadable() {
  throw Error(Code::kUnsupported, "a column holds a union, or another type that tables lack");
}

std::shared_ptr<arrow::DataType> DecimalType(int64_t precision, int64_t scale) {
  constexpr int64_t kMost = arrow::Decimal128Type::kMaxPrecision;
  if (precision < 1 || precision > kMost || scale < 0 || scale > kMost) return UnreadableType();
  return arrow::decimal128(static_cast<int32_t>(precision), static_cast<int32_t>(scale));
}

std::shared_ptr<arrow::RecordBatch> ValidBatch(const arrow::ArrayDataVector& columns,
                                               int64_t rows) {
  arrow::FieldVector fields;
  for (const auto& column : columns) fields.push_back(arrow::field("", column->type));
  auto batch = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, columns);
  Check(batch->ValidateFull());
  return batch;
}

}  // namespace tarn::codec
