#include "iceberg/default_value.h"

#include <arrow/scalar.h>
#include <arrow/util/decimal.h>

#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>

#include "base/decimal_text.h"
#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"
#include "iceberg/json_text.h"
#include "table/arrow_schema.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::TypeKind;

// Each of these gives NULL for bad text.

Literal ParseHex(std::string text, const table::Type& type) {
  if (type.kind == TypeKind::kUuid) std::erase(text, '-');
  if (text.size() % 2 != 0) return {};
  std::string bytes;
  for (const char* at = text.data(); at != text.data() + text.size(); at += 2) {
    uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return {};
    bytes += static_cast<char>(byte);
  }
  if (type.kind == TypeKind::kFixed && std::ssize(bytes) != type.length) return {};
  return table::FromBytes(bytes, type);
}

Literal ParseDecimal(const std::string& text, const table::Type& type) {
  arrow::Decimal128 decimal;
  int32_t precision = 0;
  int32_t scale = 0;
  if (!arrow::Decimal128::FromString(text, &decimal, &precision, &scale).ok()) return {};
  if (scale != type.scale) return {};
  table::Int128 unscaled = 0;
  std::memcpy(&unscaled, decimal.native_endian_bytes(), sizeof unscaled);
  return unscaled;
}

// Arrow holds the other types as bounds do.
Literal ParseFixedWidth(const std::string& text, const table::Type& type) {
  const auto scalar = arrow::Scalar::Parse(table::ToArrow(type), text);
  if (!scalar.ok()) return {};
  return table::FromBytes(dynamic_cast<arrow::internal::PrimitiveScalarBase&>(**scalar).view(),
                          type);
}

Literal Parse(const std::string& text, const table::Type& type) {
  switch (type.kind) {
    case TypeKind::kString:
      return text;
    case TypeKind::kUuid:
    case TypeKind::kFixed:
    case TypeKind::kBinary:
      return ParseHex(text, type);
    case TypeKind::kDecimal:
      return ParseDecimal(text, type);
    default:
      return ParseFixedWidth(text, type);
  }
}

// Each of these gives an empty text for a value that has no JSON form in that type.

std::string Print(std::monostate /*null*/, const table::Type& /*type*/) { return ""; }

std::string Print(bool value, const table::Type& type) {
  return type.kind == TypeKind::kBoolean ? Format("{}", value) : "";
}

std::string Print(double value, const table::Type& type) {
  const bool single = type.kind == TypeKind::kFloat;
  if (single) value = static_cast<float>(value);
  if ((!single && type.kind != TypeKind::kDouble) || !std::isfinite(value)) return "";
  const std::string text = single ? Format("{}", static_cast<float>(value)) : Format("{}", value);
  // Iceberg Java takes no whole number for these types.
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string Print(table::Int128 unscaled, const table::Type& type) {
  const arrow::Decimal128 decimal(static_cast<int64_t>(unscaled >> 64),
                                  static_cast<uint64_t>(unscaled));
  if (type.kind != TypeKind::kDecimal || !decimal.FitsInPrecision(type.precision)) return "";
  return Format("\"{}\"", DecimalText(unscaled, type.scale));
}

std::string Print(const std::string& bytes, const table::Type& type) {
  if (type.kind == TypeKind::kString) return JsonString(bytes);
  const bool uuid = type.kind == TypeKind::kUuid && std::ssize(bytes) == table::kUuidBytes;
  const bool fixed = type.kind == TypeKind::kFixed && std::ssize(bytes) == type.length;
  if (!uuid && !fixed && type.kind != TypeKind::kBinary) return "";
  return JsonString(uuid ? UuidText(bytes) : ToUpper(EncodeHex(bytes)));
}

std::string PrintTime(int64_t micros) {
  const int64_t seconds = micros / 1'000'000;
  return Format("{:02}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                micros % 1'000'000);
}

std::string PrintDate(int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return Format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string Print(int64_t value, const table::Type& type) {
  constexpr int64_t kDayMicros = 86'400'000'000;
  const auto in_calendar = [](int64_t days) { return days >= -719'162 && days <= 2'932'896; };
  switch (type.kind) {
    case TypeKind::kInt:
      return value == static_cast<int32_t>(value) ? std::to_string(value) : "";
    case TypeKind::kLong:
      return std::to_string(value);
    case TypeKind::kDate:
      return in_calendar(value) ? JsonString(PrintDate(value)) : "";
    case TypeKind::kTime:
      return value >= 0 && value < kDayMicros ? JsonString(PrintTime(value)) : "";
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz: {
      const int64_t days = (value / kDayMicros) - (value % kDayMicros < 0 ? 1 : 0);
      if (!in_calendar(days)) return "";
      return JsonString(PrintDate(days) + "T" + PrintTime(value - (days * kDayMicros)) +
                        (type.kind == TypeKind::kTimestampTz ? "+00:00" : ""));
    }
    default:
      return "";
  }
}

}  // namespace

std::string DefaultValueToJson(const table::Field& field, const Literal& value) {
  std::string json = std::visit([&](const auto& held) { return Print(held, field.type); }, value);
  if (json.empty()) {
    throw Error(Code::kInvalid,
                "the default of column \"{}\" is no value of type {} that Iceberg can record; "
                "choose another",
                field.name, table::ToString(field.type));
  }
  return json;
}

Literal ParseDefaultValue(const table::Field& field, const std::string& text) {
  if (field.type.nested()) {
    throw Error(Code::kUnsupported, "column \"{}\" is nested and has a default value", field.name);
  }
  Literal value = Parse(text, field.type);
  if (table::IsNull(value)) {
    throw Error(Code::kCorrupt, "the default value of column \"{}\" is not of type {}", field.name,
                table::ToString(field.type));
  }
  return value;
}

}  // namespace tarn::iceberg
