#include "pgwire/protocol/literal.h"

#include <algorithm>
#include <charconv>

#include "base/decimal_text.h"
#include "base/hex.h"
#include "base/text.h"
#include "dialect/tokenizer.h"
#include "pgwire/protocol/failure.h"
#include "pgwire/protocol/forms.h"
#include "table/literal.h"

namespace tarn::pgwire {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr int64_t kMaxDigits = 38;

// The value is left out, since it may be a secret.
[[noreturn]] void Malformed(std::string_view type) {
  throw Failure(sqlstate::kBadText, Format("a value is not of the type {}", type));
}

std::string_view Checked(std::string_view text) {
  if (text.find('\0') == kNone && table::IsUtf8(text)) return text;
  throw Failure(sqlstate::kBadEncoding,
                "a value holds a NUL, or is not valid UTF-8; send such bytes as bytea");
}

std::string Quoted(std::string_view text) { return dialect::QuoteString(Checked(text)); }

// DuckDB makes these ASCII spaces wherever it believes itself outside quotes, and a quote in a
// comment, or an escaped one, misleads it.
bool HasUnicodeSpace(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (static_cast<uint8_t>(text[i]) < 0xC2) continue;
    const std::string_view next = text.substr(i, 3);
    if (next.starts_with("\u00A0") || (next >= "\u2000" && next <= "\u200F") || next == "\u202F" ||
        next == "\u205F" || next == "\u2060" || next == "\u3000" || next == "\uFEFF") {
      return true;
    }
  }
  return false;
}

std::string TextExpression(std::string_view text) {
  if (!HasUnicodeSpace(text)) return Quoted(text);
  std::string hex;
  AppendHex(Checked(text), hex);
  return Format("decode(unhex('{}'))", hex);
}

// A scalar as DuckDB reads it.
struct Constant {
  std::string text;
  std::string type;
};

Constant Cast(std::string_view text, std::string_view type) {
  return {std::string(text), std::string(type)};
}

// DuckDB would round a fraction.
Constant Integer(std::string_view text, const Type& type) {
  const std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+'));
  if (digits.empty() || digits.find_first_not_of(kDigits) != kNone) Malformed(type.shown);
  return Cast(text, type.duckdb);
}

// As the narrowest decimal that holds every digit.
Constant Numeric(std::string_view given) {
  const std::string lower = ToLower(given);
  std::string_view text = lower;
  const std::string sign = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "nan" || text == "inf" || text == "infinity") return Cast(lower, "DOUBLE");

  int16_t exponent = 0;
  if (const size_t letter = text.find('e'); letter != kNone) {
    std::string_view power = text.substr(letter + 1);
    if (power.starts_with('+')) power.remove_prefix(1);
    const auto [end, error] = std::from_chars(power.begin(), power.end(), exponent);
    if (error != std::errc() || end != power.end()) Malformed("numeric");
    text = text.substr(0, letter);
  }
  std::string digits(text);
  int64_t scale = -exponent;
  if (const size_t point = digits.find('.'); point != kNone) {
    digits.erase(point, 1);
    scale += static_cast<int64_t>(digits.size() - point);
  }
  if (digits.empty() || digits.find_first_not_of(kDigits) != kNone) Malformed("numeric");
  digits.erase(0, digits.find_first_not_of('0'));
  if (scale < 0 && !digits.empty()) digits.append(-scale, '0');
  scale = std::max<int64_t>(scale, 0);
  const int64_t precision = std::max<int64_t>({std::ssize(digits), scale, 1});
  if (precision > kMaxDigits) {
    throw Failure(sqlstate::kOutOfRange, "a numeric has more than 38 digits; send a float8");
  }
  return Cast(sign + PlacePoint(digits, scale), Format("DECIMAL({}, {})", precision, scale));
}

// The most digits that the numerics of an array have on either side of the point.
struct Width {
  int64_t whole = 0;
  int64_t fraction = 0;
  bool finite = true;
};

void Widen(const Argument& argument, Width& width) {
  for (const Argument& item : argument.items) Widen(item, width);
  if (argument.array || !argument.text) return;
  const Constant constant = Numeric(Trim(*argument.text));
  if (constant.type == "DOUBLE") {
    width.finite = false;
    return;
  }
  std::string_view digits = constant.text;
  digits.remove_prefix(std::min(digits.find_first_not_of("-0"), digits.size()));
  const auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  width.whole = std::max(width.whole, point);
  width.fraction = std::max<int64_t>(width.fraction, std::ssize(digits) - point - 1);
}

// From PostgreSQL's older form, in which a backslash starts another, or three octal digits.
std::string Unescape(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || text.substr(i, 2) == "\\\\") {
      bytes += text[i];
      if (text[i] == '\\') ++i;
      continue;
    }
    const std::string_view octal = text.substr(i + 1, 3);
    uint8_t byte = 0;
    const auto [end, error] = std::from_chars(octal.begin(), octal.end(), byte, 8);
    if (error != std::errc() || end - octal.begin() != 3) Malformed("bytea");
    bytes += static_cast<char>(byte);
    i += 3;
  }
  return bytes;
}

std::string Hex(std::string_view text) {
  std::string hex;
  if (text.starts_with("\\x")) {
    hex = text.substr(2);
    std::erase(hex, ' ');
    if (hex.size() % 2 != 0 || hex.find_first_not_of("0123456789abcdefABCDEF") != kNone) {
      Malformed("bytea");
    }
  } else {
    AppendHex(Unescape(text), hex);
  }
  return hex;
}

Constant Bytea(std::string_view given) {
  const std::string hex = Hex(given);
  std::string text;
  for (size_t i = 0; i < hex.size(); i += 2) text.append("\\x").append(hex, i, 2);
  return {std::move(text), "BLOB"};
}

// What follows a time of day, as DuckDB reads it. DuckDB would pass over a PM, and take an
// abbreviation in ICU's sense, where BST is Bangladesh.
std::string Zone(std::string_view text) {
  const std::string lower = ToLower(text);
  if (lower == "z" || lower == "utc" || lower == "gmt") return "+00";
  if (text.empty() ||
      (text.find_first_of("+-") == 0 && text.find_first_not_of("0123456789:", 1) == kNone)) {
    return std::string(text);
  }
  if (text.find('/') != kNone && text.find(' ') == kNone) return Format(" {}", text);
  throw Failure(sqlstate::kBadTime,
                "a time has 24 hours, and only an offset, UTC or a zone such as Europe/London may "
                "follow it");
}

// PostgreSQL ignores a zone where the type has none, and JDBC sends one with every date and time.
Constant Temporal(std::string_view given, const Type& type) {
  const bool before_christ = given.find(" BC") != kNone;
  std::string text(given);
  if (before_christ) text.erase(text.find(" BC"), 3);
  const size_t colon = text.find(':');
  const size_t date_end = std::min(text.find_first_of(" T"), text.size());
  const bool bare_zone =
      date_end + 1 < text.size() && text.find_first_of("+-", date_end) == date_end + 1;
  if (type.oid == Oid::kDate || (type.oid == Oid::kTimestamp && bare_zone)) {
    if (text.find_first_of(kDigits) == 0) text.resize(date_end);
  } else if (type.oid == Oid::kTimestampTz && bare_zone) {
    text.insert(date_end + 1, "00:00:00");
  } else if (colon != kNone) {
    const size_t end = std::min(text.find_first_not_of("0123456789:.", colon), text.size());
    const std::string zone = Zone(Trim(std::string_view(text).substr(end)));
    text.resize(end);
    if (type.oid == Oid::kTimestampTz || type.oid == Oid::kTimeTz) text += zone;
  }
  if (before_christ) text.insert(std::min(date_end, text.size()), " (BC)");
  return Cast(text, type.duckdb);
}

Constant Scalar(const std::string& text, const Type& type) {
  const std::string_view trimmed = Trim(text);
  if (type.category == 'D') return Temporal(trimmed, type);
  switch (type.oid) {
    case Oid::kInt2:
    case Oid::kInt4:
    case Oid::kInt8:
    case Oid::kOid:
      return Integer(trimmed, type);
    case Oid::kNumeric:
      return Numeric(trimmed);
    case Oid::kBytea:
      return Bytea(text);
    case Oid::kInterval: {
      std::string unsigned_text = text;
      std::erase(unsigned_text, '+');
      return Cast(unsigned_text, type.duckdb);
    }
    default:
      return Cast(text, type.duckdb);
  }
}

}  // namespace

void CheckCommonType(const Argument& array) {
  constexpr int64_t kDoubleDigits = 15;
  if (array.type != Oid::kNumeric) return;
  Width width;
  Widen(array, width);
  if (width.whole + width.fraction <= (width.finite ? kMaxDigits : kDoubleDigits)) return;
  throw Failure(sqlstate::kOutOfRange,
                "the numerics of an array need more than 38 digits together, or more than 15 "
                "beside a NaN or an infinity; send a float8[]");
}

std::string ToExpression(const Argument& argument) {
  const Type* type = FindType(argument.type);
  const bool untyped = type == nullptr || type->category == 'S';
  if (argument.array && argument.items.empty()) {
    return Format("CAST({} AS {}[])", argument.text ? "[]" : "NULL",
                  untyped ? "VARCHAR" : type->duckdb);
  }
  if (argument.array) {
    CheckCommonType(argument);
    std::string list = "([";
    for (const Argument& item : argument.items) {
      if (list.size() > 2) list += ", ";
      list += ToExpression(item);
    }
    return list + "])";
  }
  if (!argument.text) return untyped ? "(NULL)" : Format("CAST(NULL AS {})", type->duckdb);
  if (untyped) return Format("({})", TextExpression(*argument.text));
  if (type->oid == Oid::kBytea) return Format("unhex('{}')", Hex(*argument.text));  // Half as long.
  const Constant constant = Scalar(*argument.text, *type);
  return Format("CAST({} AS {})", TextExpression(constant.text), constant.type);
}

void AppendJson(const Argument& argument, std::string& out) {
  const Type* type = FindType(argument.type);
  if (!argument.text) {
    out += "null";
  } else if (argument.array) {
    out += '[';
    for (const Argument& item : argument.items) {
      if (&item != argument.items.data()) out += ',';
      AppendJson(item, out);
    }
    out += ']';
  } else if (type == nullptr || type->category == 'S') {
    AppendJsonString(Checked(*argument.text), out);
  } else {
    AppendJsonString(Checked(Scalar(*argument.text, *type).text), out);
  }
}

std::string ToString(const Argument& argument) {
  const Type* type = FindType(argument.type);
  if (argument.array || !argument.text || argument.type == Oid::kBytea)
    return ToExpression(argument);
  if (type != nullptr && type->oid == Oid::kBool && argument.text->size() == 1) {
    return *argument.text == "t" || *argument.text == "1" ? "'true'" : "'false'";
  }
  return Quoted(*argument.text);
}

}  // namespace tarn::pgwire
