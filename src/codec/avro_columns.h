#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "codec/avro_decoder.h"
#include "codec/avro_schema.h"

// Avro's records as Arrow's columns.
namespace tarn::codec {

// The fields of a record, with their ids as in table::ToArrow().
arrow::FieldVector AvroFields(const AvroType& record);

// Gathers some fields of records. `record` must outlive it.
class AvroColumns {
 public:
  // `columns` are indices of the record's fields, ascending.
  AvroColumns(const AvroType& record, const std::vector<int>& columns, arrow::MemoryPool* pool);
  ~AvroColumns();

  void Append(AvroDecoder& decoder);
  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }  // Roughly.
  // Starts afresh.
  std::shared_ptr<arrow::RecordBatch> Finish();

 private:
  struct Column;

  void Append(const Column& column, AvroDecoder& decoder);
  void AppendPrimitive(const Column& column, AvroDecoder& decoder);
  void AppendItems(const Column& column, AvroDecoder& decoder);
  std::string_view ReadText(const AvroType& type, AvroDecoder& decoder);
  void Count(int64_t bytes);

  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::vector<Column> columns_;  // One for each field. Those that are skipped have no builder.
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace tarn::codec
