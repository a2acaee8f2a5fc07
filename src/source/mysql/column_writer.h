#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "source/changes.h"
#include "source/mysql/charsets.h"
#include "source/mysql/column_type.h"
#include "source/mysql/packed_values.h"

namespace tarn::source::mysql {

// Appends one column's values to an Arrow builder. A copy gives them as text and the log by their
// kind, and both give the same result. A value that cannot be stored throws Code::kInvalid, with a
// phrase such as "a value that does not fit".
class ColumnWriter {
 public:
  ColumnWriter(ColumnType type, table::Type stored, bool rounding, arrow::MemoryPool* pool);
  ColumnWriter(ColumnWriter&& other) noexcept;
  ~ColumnWriter();

  const ColumnType& type() const { return type_; }

  void Null();
  void Parse(std::string_view text, Charset& charset);  // As a query gives it.

  // Each is for the families that it names.
  void Integer(table::Int128 value);  // Bits and years too.
  void PackedDecimal(std::string_view bytes);
  void Real(double value);
  void DateTime(const Moment& moment);  // Dates too.
  void Timestamp(int64_t seconds, uint32_t micros);
  void Text(std::string_view bytes, Charset& charset);  // Times, labels and JSON too.
  void Bytes(std::string_view bytes);                   // Geometry and vectors too.

  // Starts a new array, and adds the values that had to change to `altered`.
  std::shared_ptr<arrow::Array> Finish(const std::string& name, AlteredValues& altered);

 private:
  template <typename Builder, typename Value>
  void Append(const Value& value);
  void Unscaled(table::Int128 value);
  void Decimal(std::string_view text);

  ColumnType type_;
  table::Type stored_;
  bool rounding_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  AlteredValues altered_;  // By rule.
  std::string scratch_;
};

}  // namespace tarn::source::mysql
