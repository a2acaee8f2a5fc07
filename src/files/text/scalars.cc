#include "files/text/scalars.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "files/text/record.h"
#include "files/text/times.h"

namespace tarn::files {
namespace {

using Kind = table::TypeKind;
using table::Int128;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr size_t kMaxNumberBytes = 400;
constexpr int32_t kMaxDigits = 38;
constexpr size_t kExactDoubleDigits = 15;

template <typename T>
bool FromChars(std::string_view text, T& value) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && end == text.data() + text.size();
}

std::string_view Unsigned(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

bool IsDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == kNone;
}

// As a postcode or a telephone number has, which a number would lose.
bool HasPadding(std::string_view text) {
  const std::string_view digits = Unsigned(text);
  return (text.starts_with('+') && IsDigits(digits)) ||
         (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9');
}

bool IsGrouped(std::string_view digits, char separator) {
  const size_t first = digits.find(separator);
  if (first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (size_t i = first; i < digits.size(); i += 4) {
    if (digits[i] != separator || !IsDigits(digits.substr(i + 1, 3))) return false;
  }
  return IsDigits(digits.substr(0, first));
}

// With a point for `mark`, and without the other sign between thousands.
std::optional<std::string> Respell(std::string_view text, char mark) {
  const char separator = mark == ',' ? '.' : ',';
  const std::string_view whole = Unsigned(text).substr(0, Unsigned(text).find(mark));
  std::string plain(text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0));
  if (text.find(separator) != kNone &&
      (!IsGrouped(whole, separator) || text.rfind(separator) > text.find(mark))) {
    return std::nullopt;
  }
  std::erase(plain, separator);
  std::ranges::replace(plain, mark, '.');
  double ignored = 0;
  if (plain.size() > kMaxNumberBytes || !FromChars(plain, ignored)) return std::nullopt;
  return plain;
}

bool IsAmbiguous(std::string_view text, const Notation& notation) {
  const auto groups_once = [&](char sign) {
    return std::ranges::count(text, sign) == 1 && IsGrouped(Unsigned(text), sign);
  };
  return notation.decimal_mark == 0 &&
         (groups_once(',') || (notation.may_group_by_point && groups_once('.')));
}

char MarkFor(std::string_view text, const Notation& notation) {
  if (notation.decimal_mark != 0) return notation.decimal_mark;
  return (notation.may_have_comma || notation.declared) && ShownDecimalMark(text) == ',' ? ','
                                                                                         : '.';
}

[[noreturn]] void Refuse(std::string_view text, const table::Type& type) {
  throw Error(Code::kInvalid, "{} is no value of the type {}", Excerpt(text),
              table::ToString(type));
}

std::string PlainNumber(std::string_view text, const table::Type& type, const Notation& notation) {
  if (IsAmbiguous(text, notation)) {
    throw Error(Code::kInvalid,
                "the sign in {} could mark thousands or a fraction; set "
                "input_format_decimal_separator to '.' or ','",
                Excerpt(text));
  }
  if (notation.declared && (text == "true" || text == "false")) return text == "true" ? "1" : "0";
  std::optional<std::string> plain = Respell(text, MarkFor(text, notation));
  if (!plain) Refuse(text, type);
  return *std::move(plain);
}

// Absent if a digit would be lost.
std::optional<Int128> ToUnscaled(std::string_view plain, int32_t precision, int32_t scale) {
  int exponent = 0;
  if (const size_t e = plain.find_first_of("eE"); e != kNone) {
    const std::string_view written = plain.substr(e + 1);
    if (!FromChars(written.substr(written.starts_with('+') ? 1 : 0), exponent) || exponent < -999 ||
        exponent > 999) {
      return std::nullopt;
    }
    plain = plain.substr(0, e);
  }
  std::string digits(Unsigned(plain));
  int64_t shift = int64_t{scale} + exponent;
  if (const size_t point = digits.find('.'); point != kNone) {
    digits.erase(point, 1);
    shift -= static_cast<int64_t>(digits.size() - point);
  }
  if (!IsDigits(digits)) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return 0;
  for (; shift < 0 && digits.ends_with('0'); ++shift) digits.pop_back();
  if (shift < 0 || std::ssize(digits) + shift > precision) return std::nullopt;
  Int128 value = 0;
  for (const char digit : digits.append(shift, '0')) value = (value * 10) + (digit - '0');
  return plain.starts_with('-') ? -value : value;
}

int64_t ParseInteger(std::string_view text, const table::Type& type, const Notation& notation) {
  int64_t value = 0;
  if (!FromChars(text, value)) {
    const std::optional<Int128> wide = ToUnscaled(PlainNumber(text, type, notation), 19, 0);
    if (!wide || *wide < INT64_MIN || *wide > INT64_MAX) Refuse(text, type);
    value = static_cast<int64_t>(*wide);
  }
  if (type.kind == Kind::kInt && !std::in_range<int32_t>(value)) Refuse(text, type);
  return value;
}

double ParseFloating(std::string_view text, const table::Type& type, const Notation& notation) {
  double value = 0;
  if (notation.decimal_mark == ',' || notation.may_group_by_point || !FromChars(text, value))
    FromChars(PlainNumber(text, type, notation), value);
  if (type.kind == Kind::kFloat && std::isfinite(value) && std::abs(value) > 0x1.ffffffp127)
    Refuse(text, type);
  if (!notation.declared && text.size() > kExactDoubleDigits && IsDigits(Unsigned(text)) &&
      Format("{:.0f}", value) != text) {
    throw Error(Code::kInvalid, "the whole number {} has more digits than a double holds",
                Excerpt(text));
  }
  return value;
}

std::optional<bool> ParseBoolean(std::string_view text, bool declared) {
  if (text.size() > 5) return std::nullopt;
  const std::string word = ToLower(text);
  if (word == "true" || word == "false") return word == "true";
  if (!declared) return std::nullopt;
  if (word == "1" || word == "t" || word == "y" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "f" || word == "n" || word == "no" || word == "off") return false;
  return std::nullopt;
}

// As ClickHouse reads them: seconds since 1970, and a date with no dashes.
std::optional<Moment> ParseNumberAsMoment(std::string_view text, Kind kind) {
  if (kind == Kind::kDate) {
    if (text.size() != 8 || !IsDigits(text)) return std::nullopt;
    return ParseMoment(Format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6)),
                       DayOrder::kUnknown);
  }
  constexpr int32_t kDigitsOfMicros = 16;  // More would be milliseconds, mistaken for seconds.
  const std::optional<Int128> micros = ToUnscaled(text, kDigitsOfMicros, 6);
  if (!micros) return std::nullopt;
  return Moment{.micros = static_cast<int64_t>(*micros), .has_time = true};
}

int64_t ParseTime(std::string_view text, const table::Type& type, const Notation& notation) {
  std::optional<Moment> moment = ParseMoment(text, DayOrder::kUnknown);
  if (moment && moment->ambiguous && notation.day_order)
    moment = ParseMoment(text, notation.day_order());
  if (!moment && notation.declared) moment = ParseNumberAsMoment(text, type.kind);
  if (!moment) Refuse(text, type);
  if (moment->ambiguous) {
    throw Error(Code::kInvalid,
                "{} could have the day or the month first; set date_time_input_format to "
                "'best_effort' for the day, or 'best_effort_us' for the month",
                Excerpt(text));
  }
  if (moment->has_zone && type.kind != Kind::kTimestampTz && !notation.declared) Refuse(text, type);
  if (moment->finer && notation.on_finer) notation.on_finer();
  if (type.kind != Kind::kDate) return moment->micros;
  if (moment->micros % kMicrosPerDay != 0) Refuse(text, type);
  return moment->micros / kMicrosPerDay;
}

std::string ParseUuid(std::string_view text, const table::Type& type) {
  std::string digits(text);
  std::erase(digits, '-');
  std::string bytes;
  for (size_t i = 0; i + 1 < digits.size(); i += 2) {
    uint8_t byte = 0;
    const char* pair = digits.data() + i;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) Refuse(text, type);
    bytes += static_cast<char>(byte);
  }
  if (digits.size() != size_t{2} * table::kUuidBytes) Refuse(text, type);
  return bytes;
}

std::optional<Shape> InferNumber(std::string_view text, const Notation& notation) {
  if (HasPadding(text) && !notation.declared) return std::nullopt;
  if (IsAmbiguous(text, notation)) {
    return notation.may_have_comma ? std::optional(Shape{.kind = Kind::kDouble}) : std::nullopt;
  }
  const char mark = MarkFor(text, notation);
  // 1,234,567 may as well be a list.
  if (notation.decimal_mark == 0 && mark == '.' && text.find(',') != kNone &&
      text.find('.') == kNone) {
    return std::nullopt;
  }
  const std::optional<std::string> plain = Respell(text, mark);
  if (!plain) return std::nullopt;
  if (!IsDigits(Unsigned(*plain))) return Shape{.kind = Kind::kDouble};
  if (int64_t value = 0; FromChars(*plain, value)) return Shape{.kind = Kind::kLong};
  const auto digits = static_cast<int32_t>(Unsigned(*plain).size());
  if (digits > kMaxDigits) return std::nullopt;
  return Shape{.kind = Kind::kDecimal, .precision = digits <= 20 ? 20 : kMaxDigits};
}

}  // namespace

Shape InferScalar(std::string_view text, bool may_be_number, const Notation& notation) {
  if (may_be_number) {
    if (ParseBoolean(text, false)) return {.kind = Kind::kBoolean};
    if (std::optional<Shape> number = InferNumber(text, notation)) return *std::move(number);
  }
  const std::optional<Moment> moment = ParseMoment(text, DayOrder::kUnknown);
  if (!moment) return {.kind = Kind::kString};
  if (!moment->has_time) return {.kind = Kind::kDate};
  return {.kind = moment->has_zone ? Kind::kTimestampTz : Kind::kTimestamp};
}

table::Literal ParseScalar(std::string_view text, const table::Type& type,
                           const Notation& notation) {
  if (type.kind <= Kind::kDecimal && !notation.declared && HasPadding(text)) Refuse(text, type);
  switch (type.kind) {
    case Kind::kBoolean:
      if (const auto value = ParseBoolean(text, notation.declared)) return *value;
      break;
    case Kind::kInt:
    case Kind::kLong:
      return ParseInteger(text, type, notation);
    case Kind::kFloat:
    case Kind::kDouble:
      return ParseFloating(text, type, notation);
    case Kind::kDecimal:
      if (int64_t value = 0; type.scale == 0 && type.precision >= 19 && FromChars(text, value))
        return Int128{value};
      if (const auto value =
              ToUnscaled(PlainNumber(text, type, notation), type.precision, type.scale))
        return *value;
      break;
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return ParseTime(text, type, notation);
    case Kind::kTime:
      if (const auto micros = ParseTimeOfDay(text)) return *micros;
      break;
    case Kind::kUuid:
      return ParseUuid(text, type);
    default:
      if (!type.nested() && (type.kind != Kind::kFixed || std::ssize(text) == type.length))
        return std::string(text);
  }
  Refuse(text, type);
}

char ShownDecimalMark(std::string_view text) {
  const size_t last = text.find_last_of(".,");
  if (last == kNone || last == 0 || !IsDigits(text.substr(last + 1))) return 0;
  return Respell(text, text[last]) && !IsGrouped(Unsigned(text), text[last]) ? text[last] : '\0';
}

}  // namespace tarn::files
