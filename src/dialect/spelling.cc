#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/decimal_text.h"
#include "base/hex.h"
#include "dialect/commands.h"
#include "dialect/tokens.h"

namespace tarn::dialect {
namespace {

using Kind = table::TypeKind;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

std::string ChildToSql(const table::Field& child) {
  return ToSql(child.type) + (child.required ? " NOT NULL" : "") +
         (child.doc.empty() ? "" : " COMMENT " + QuoteString(child.doc));
}

std::string DateText(int64_t days) {
  // std::chrono's years end at 32767, but the calendar repeats every 400.
  constexpr int64_t kDaysPerEra = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days{std::chrono::days{days % kDaysPerEra}}};
  const int64_t year = static_cast<int>(date.year()) + (days / kDaysPerEra * 400);
  return Format("{:04}-{:02}-{:02}", year, static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()));
}

std::string TimeText(int64_t micros) {
  const int64_t seconds = micros / kMicrosPerSecond;
  const int64_t fraction = micros % kMicrosPerSecond;
  return Format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60) +
         (fraction == 0 ? "" : Format(".{:06}", fraction));
}

std::string TimestampText(int64_t micros) {
  const int64_t rest = micros % kMicrosPerDay;
  return DateText((micros / kMicrosPerDay) - (rest < 0 ? 1 : 0)) + " " +
         TimeText(rest < 0 ? rest + kMicrosPerDay : rest);
}

// With an exponent, since other numbers are read as decimals.
std::string DoubleText(double value) {
  if (std::isnan(value)) return "'NaN'";
  if (std::isinf(value)) return value > 0 ? "'Infinity'" : "'-Infinity'";
  const std::string text = Format("{}", value);
  return text.find('e') == std::string::npos ? text + "e0" : text;
}

}  // namespace

std::string ToSql(const table::Type& type) {
  switch (type.kind) {
    case Kind::kBoolean:
      return "BOOLEAN";
    case Kind::kInt:
      return "INT";
    case Kind::kLong:
      return "BIGINT";
    case Kind::kFloat:
      return "FLOAT";
    case Kind::kDouble:
      return "DOUBLE";
    case Kind::kDecimal:
      return Format("DECIMAL({},{})", type.precision, type.scale);
    case Kind::kDate:
      return "DATE";
    case Kind::kTime:
      return "TIME";
    case Kind::kTimestamp:
      return "TIMESTAMP_NTZ";
    case Kind::kTimestampTz:
      return "TIMESTAMP";
    case Kind::kString:
      return "STRING";
    case Kind::kUuid:
      return "UUID";
    case Kind::kFixed:
      return Format("FIXED({})", type.length);
    case Kind::kBinary:
      return "BINARY";
    case Kind::kList:
      return Format("ARRAY<{}>", ChildToSql(type.children[0]));
    case Kind::kMap:
      return Format("MAP<{}, {}>", ToSql(type.children[0].type), ChildToSql(type.children[1]));
    case Kind::kStruct:
      break;
  }
  std::string fields;
  for (const table::Field& field : type.children) {
    fields += (fields.empty() ? "" : ", ") + QuoteIfNeeded(field.name) + ": " + ChildToSql(field);
  }
  return Format("STRUCT<{}>", fields);
}

// Each of these is also DuckDB's own SQL, for a value that is then cast to its type.
std::string ToSql(const table::Literal& value, const table::Type& type) {
  if (table::IsNull(value)) return "NULL";
  switch (type.kind) {
    case Kind::kBoolean:
      return std::get<bool>(value) ? "true" : "false";
    case Kind::kFloat:
    case Kind::kDouble:
      return DoubleText(std::get<double>(value));
    case Kind::kDecimal: {
      const std::string text = DecimalText(std::get<table::Int128>(value), type.scale);
      return text.size() > 38 ? QuoteString(text) : text;  // A longer number is read as a double.
    }
    case Kind::kDate:
      return QuoteString(DateText(std::get<int64_t>(value)));
    case Kind::kTime:
      return QuoteString(TimeText(std::get<int64_t>(value)));
    case Kind::kTimestamp:
      return QuoteString(TimestampText(std::get<int64_t>(value)));
    case Kind::kTimestampTz:
      return QuoteString(TimestampText(std::get<int64_t>(value)) + "+00:00");
    case Kind::kString:
      return QuoteString(std::get<std::string>(value));
    case Kind::kUuid:
      return QuoteString(UuidText(std::get<std::string>(value)));
    case Kind::kFixed:
    case Kind::kBinary:
      return Format("unhex('{}')", EncodeHex(std::get<std::string>(value)));
    default:
      return std::to_string(std::get<int64_t>(value));
  }
}

std::string ToSql(const iceberg::Term& term) {
  std::string column;
  for (const std::string& part : term.column) {
    column += (column.empty() ? "" : ".") + QuoteIfNeeded(part);
  }
  switch (term.transform.kind) {
    case iceberg::Transform::Kind::kIdentity:
      return column;
    case iceberg::Transform::Kind::kBucket:
      return Format("bucket({}, {})", term.transform.argument, column);
    case iceberg::Transform::Kind::kTruncate:
      return Format("truncate({}, {})", term.transform.argument, column);
    default:
      return Format("{}({})", iceberg::ToString(term.transform), column);
  }
}

std::string QuoteIfNeeded(std::string_view name) {
  if (name.empty()) return "``";
  const Token token = ReadToken(name, 0);
  const bool plain = token.word() && token.text == name && !IsReserved(token) &&
                     std::ranges::none_of(name, [](char c) { return c == '$' || c < 0; });
  return plain ? std::string(name) : Quote(name, '`');
}

std::vector<std::string> ParseName(std::string_view text) {
  std::vector<std::string> parts;
  for (size_t at = 0; at < text.size(); ++at) {
    size_t end = std::min(text.find('.', at), text.size());
    if (const Token token = ReadToken(text, at); token.kind == TokenKind::kQuotedName) {
      if (!token.closed) break;
      end = token.end();
      parts.push_back(Unquote(token));
    } else {
      parts.emplace_back(text.substr(at, end - at));
    }
    if (parts.back().empty() || parts.size() > 18) break;
    if (end == text.size()) return parts;
    if (text[end] != '.') break;
    at = end;
  }
  throw Error(Code::kInvalid, "'{}' is no table's name; write it as 'namespace.table'", text);
}

}  // namespace tarn::dialect
