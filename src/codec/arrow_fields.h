#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

// What the readers of ORC and Avro share in making Arrow data.
namespace tarn::codec {

std::shared_ptr<arrow::Field> FieldWithId(std::string name, std::shared_ptr<arrow::DataType> type,
                                          std::optional<int32_t> id);

// Stands for a type that no table has, such as a union. It does no harm unless it is read.
std::shared_ptr<arrow::DataType> UnreadableType();
[[noreturn]] void ThrowUnreadable();

// UnreadableType() if there is no such decimal.
std::shared_ptr<arrow::DataType> DecimalType(int64_t precision, int64_t scale);

// Throws for text that is not UTF-8, or any other value that its type cannot hold.
std::shared_ptr<arrow::RecordBatch> ValidBatch(const arrow::ArrayDataVector& columns, int64_t rows);

}  // namespace tarn::codec
