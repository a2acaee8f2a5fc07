#include "source/mysql/column_writer.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "base/arrow_status.h"
#include "base/hex.h"
#include "source/decimal.h"
#include "source/fitting.h"
#include "source/mysql/bytes.h"
#include "table/arrow_schema.h"

namespace tarn::source::mysql {
namespace {

using table::Int128;
using table::TypeKind;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kSecondsPerDay = 86'400;

template <typename T>
T Narrow(Int128 value) {
  if (value < std::numeric_limits<T>::min() || value > std::numeric_limits<T>::max())
    ThrowDoesNotFit();
  return static_cast<T>(value);
}

// YYYY-MM-DD, and perhaps HH:MM:SS with up to six digits after a point.
Moment ParseMoment(std::string_view text) {
  const size_t size = text.size();
  if (size != 10 && size != 19 && (size < 21 || size > 26)) ThrowDoesNotFit();
  const auto part = [text](size_t at, size_t digits) {
    uint32_t value = 0;
    for (size_t i = at; i < at + digits; ++i) {
      const uint32_t digit = i < text.size() ? text[i] - '0' : 0;
      if (digit > 9) ThrowDoesNotFit();
      value = (value * 10) + digit;
    }
    return value;
  };
  return {false,       part(0, 4),  part(5, 2),  part(8, 2),
          part(11, 2), part(14, 2), part(17, 2), part(20, 6)};
}

}  // namespace

ColumnWriter::ColumnWriter(ColumnType type, table::Type stored, bool rounding,
                           arrow::MemoryPool* pool)
    : type_(std::move(type)),
      stored_(std::move(stored)),
      rounding_(rounding),
      builder_(Unwrap(arrow::MakeBuilder(table::ToArrow(stored_), pool))) {}

ColumnWriter::ColumnWriter(ColumnWriter&& other) noexcept = default;
ColumnWriter::~ColumnWriter() = default;

template <typename Builder, typename Value>
void ColumnWriter::Append(const Value& value) {
  Check(static_cast<Builder&>(*builder_).Append(value));
}

void ColumnWriter::Null() { Check(builder_->AppendNull()); }

void ColumnWriter::Parse(std::string_view text, Charset& charset) {
  switch (type_.family) {
    case Family::kInteger:
    case Family::kYear:
      return Integer(type_.is_unsigned ? Int128{ParseNumber<uint64_t>(text)}
                                       : Int128{ParseNumber<int64_t>(text)});
    case Family::kBit:
      if (text.size() > sizeof(uint64_t)) ThrowDoesNotFit();
      return Integer(ByteReader(text).BigEndian(text.size()));
    case Family::kDecimal:
      return Decimal(text);
    case Family::kFloat:
    case Family::kDouble:
      return Real(ParseNumber<double>(text));
    case Family::kDate:
    case Family::kDateTime:
    case Family::kTimestamp:
      return DateTime(ParseMoment(text));
    case Family::kGeometry:
    case Family::kVector:
      return Bytes(text);
    default:
      return type_.is_bytes() ? Bytes(text) : Text(text, charset);
  }
}

void ColumnWriter::Integer(Int128 value) {
  switch (stored_.kind) {
    case TypeKind::kInt:
      return Append<arrow::Int32Builder>(Narrow<int32_t>(value));
    case TypeKind::kLong:
      return Append<arrow::Int64Builder>(Narrow<int64_t>(value));
    case TypeKind::kBoolean:
      return Append<arrow::BooleanBuilder>(Narrow<bool>(value));
    default:
      return Decimal(value < 0 ? std::to_string(static_cast<int64_t>(value))
                               : std::to_string(static_cast<uint64_t>(value)));
  }
}

void ColumnWriter::Unscaled(Int128 value) {
  Append<arrow::Decimal128Builder>(
      arrow::Decimal128(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)));
}

void ColumnWriter::PackedDecimal(std::string_view bytes) {
  const auto precision = static_cast<int>(type_.size);
  const auto scale = static_cast<int>(type_.scale);
  if (stored_.kind == TypeKind::kDecimal && stored_.precision >= precision &&
      stored_.scale == scale) {
    return Unscaled(DecimalValue(bytes, precision, scale));
  }
  Decimal(DecimalText(bytes, precision, scale));
}

void ColumnWriter::Decimal(std::string_view text) {
  while (text.size() > 1 && text[0] == '0' && text[1] != '.') text.remove_prefix(1);  // ZEROFILL
  if (stored_.kind == TypeKind::kString) return Append<arrow::StringBuilder>(text);
  if (stored_.kind == TypeKind::kDouble)
    return Append<arrow::DoubleBuilder>(ParseNumber<double>(text));
  if (text.find_first_not_of("-.0123456789") != std::string_view::npos) ThrowDoesNotFit();
  const bool whole = stored_.kind == TypeKind::kLong;
  const source::Decimal value =
      DecimalFromText(text, whole ? kMaxDecimalDigits : stored_.precision, stored_.scale);
  if (value.fit == source::Decimal::Fit::kTooLarge) ThrowDoesNotFit();
  if (value.fit == source::Decimal::Fit::kRounded) {
    if (!rounding_) ThrowNeedsRounding();
    ++altered_["a value was rounded"];
  }
  whole ? Integer(value.unscaled) : Unscaled(value.unscaled);
}

void ColumnWriter::Real(double value) {
  if (stored_.kind == TypeKind::kDouble) return Append<arrow::DoubleBuilder>(value);
  if (type_.family == Family::kDouble) return Append<arrow::StringBuilder>(DoubleText(value));
  if (std::abs(value) > std::numeric_limits<float>::max()) ThrowDoesNotFit();
  const auto narrow = static_cast<float>(value);
  if (stored_.kind == TypeKind::kFloat) return Append<arrow::FloatBuilder>(narrow);
  Append<arrow::StringBuilder>(Format("{}", narrow));
}

void ColumnWriter::DateTime(const Moment& moment) {
  if (stored_.kind == TypeKind::kString) {
    return Append<arrow::StringBuilder>(
        type_.family == Family::kDate ? DateText(moment) : DateTimeText(moment, type_.scale));
  }
  const std::chrono::year_month_day date(std::chrono::year(static_cast<int>(moment.year % 10'000)),
                                         std::chrono::month(moment.month),
                                         std::chrono::day(moment.day));
  if (!date.ok()) {
    ++altered_["a zero or impossible date became NULL"];
    return Null();
  }
  const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  if (stored_.kind == TypeKind::kDate)
    return Append<arrow::Date32Builder>(static_cast<int32_t>(days));
  const int64_t seconds = (days * kSecondsPerDay) +
                          (((int64_t{moment.hour} * 60) + moment.minute) * 60) + moment.second;
  Append<arrow::TimestampBuilder>((seconds * kMicrosPerSecond) + moment.micros);
}

void ColumnWriter::Timestamp(int64_t seconds, uint32_t micros) {
  if (seconds == 0) return DateTime({.micros = micros});
  if (stored_.kind != TypeKind::kString) {
    return Append<arrow::TimestampBuilder>((seconds * kMicrosPerSecond) + micros);
  }
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(seconds / kSecondsPerDay))};
  const auto time = static_cast<uint32_t>(seconds % kSecondsPerDay);
  DateTime({false, static_cast<uint32_t>(static_cast<int>(date.year())),
            static_cast<uint32_t>(date.month()), static_cast<uint32_t>(date.day()), time / 3600,
            time / 60 % 60, time % 60, micros});
}

void ColumnWriter::Text(std::string_view bytes, Charset& charset) {
  bool lossy = false;
  Append<arrow::StringBuilder>(charset.ToUtf8(bytes, scratch_, lossy));
  if (lossy) ++altered_["a character that Unicode lacks became a question mark"];
}

void ColumnWriter::Bytes(std::string_view bytes) {
  if (stored_.kind == TypeKind::kString) return Append<arrow::StringBuilder>(EncodeHex(bytes));
  if (stored_.kind == TypeKind::kBinary) return Append<arrow::BinaryBuilder>(bytes);
  auto& list = static_cast<arrow::ListBuilder&>(*builder_);
  Check(list.Append());
  for (ByteReader in(bytes); !in.empty();) {
    Check(static_cast<arrow::FloatBuilder&>(*list.value_builder()).Append(in.Read<float>()));
  }
}

std::shared_ptr<arrow::Array> ColumnWriter::Finish(const std::string& name,
                                                   AlteredValues& altered) {
  for (const auto& [rule, count] : std::exchange(altered_, {})) {
    altered[Format("column {}: {}", name, rule)] += count;
  }
  return Unwrap(builder_->Finish());
}

}  // namespace tarn::source::mysql
