#include "source/mysql/packed_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/decimal_text.h"
#include "source/decimal.h"
#include "source/mysql/bytes.h"

namespace tarn::source::mysql {
namespace {

constexpr int kGroupDigits = 9;
constexpr int kMaxPrecision = 81;

size_t GroupBytes(int digits) { return digits == kGroupDigits ? 4 : (digits + 1) / 2; }

// Groups of nine digits go outwards from the point, so the first and the last may be short.
// Visits each with its value and its number of digits. True if the number is negative.
template <typename Visit>
bool ReadGroups(std::string_view bytes, int precision, int scale, const Visit& visit) {
  if (bytes.size() != DecimalBytes(precision, scale)) {
    throw Error(Code::kCorrupt, "MySQL sent a decimal of the wrong size");
  }
  const bool negative = (bytes.front() & 0x80) == 0;
  ByteReader in(bytes);
  const auto read = [&](int digits) {
    const bool first = in.rest().size() == bytes.size();
    const size_t bits = 8 * GroupBytes(digits);
    uint64_t value = in.BigEndian(bits / 8);
    if (first) value ^= uint64_t{1} << (bits - 1);
    if (negative) value ^= (uint64_t{1} << bits) - 1;
    if (value >= kPowersOfTen[digits])
      throw Error(Code::kCorrupt, "MySQL sent a malformed decimal");
    visit(value, digits);
  };
  const int whole = precision - scale;
  if (whole % kGroupDigits > 0) read(whole % kGroupDigits);
  for (int i = 0; i < (whole / kGroupDigits) + (scale / kGroupDigits); ++i) read(kGroupDigits);
  if (scale % kGroupDigits > 0) read(scale % kGroupDigits);
  return negative;
}

uint64_t Magnitude(int64_t value) { return value < 0 ? 0 - static_cast<uint64_t>(value) : value; }

}  // namespace

Moment UnpackDateTime(int64_t packed) {
  Moment moment = UnpackTime(packed);
  const auto date = static_cast<uint32_t>(Magnitude(packed) >> 41);
  moment.hour &= 31;
  moment.day = date & 31;
  moment.month = (date >> 5) % 13;
  moment.year = (date >> 5) / 13;
  return moment;
}

Moment UnpackTime(int64_t packed) {
  const uint64_t bits = Magnitude(packed);
  const auto field = [bits](int shift, uint32_t mask) {
    return static_cast<uint32_t>(bits >> shift) & mask;
  };
  return {.negative = packed < 0,
          .hour = field(36, 1023),
          .minute = field(30, 63),
          .second = field(24, 63),
          .micros = field(0, 0xFFFFFF)};
}

std::string DateText(const Moment& moment) {
  return Format("{:04}-{:02}-{:02}", moment.year, moment.month, moment.day);
}

std::string TimeText(const Moment& moment, int64_t digits) {
  const std::string fraction =
      digits > 0 ? Format(".{:06}", moment.micros).substr(0, digits + 1) : "";
  return Format("{}{:02}:{:02}:{:02}{}", moment.negative ? "-" : "", moment.hour, moment.minute,
                moment.second, fraction);
}

std::string DateTimeText(const Moment& moment, int64_t digits) {
  return DateText(moment) + ' ' + TimeText(moment, digits);
}

size_t DecimalBytes(int precision, int scale) {
  if (precision < 1 || precision > kMaxPrecision || scale > precision) {
    throw Error(Code::kCorrupt, "MySQL sent a decimal({},{})", precision, scale);
  }
  const auto bytes = [](int digits) {
    return (GroupBytes(kGroupDigits) * (digits / kGroupDigits)) + GroupBytes(digits % kGroupDigits);
  };
  return bytes(precision - scale) + bytes(scale);
}

std::string DecimalText(std::string_view bytes, int precision, int scale) {
  std::string text;
  const bool negative = ReadGroups(bytes, precision, scale, [&](uint64_t value, int digits) {
    text += Format("{:0{}}", value, digits);
  });
  return (negative ? "-" : "") + PlacePoint(std::move(text), scale);
}

table::Int128 DecimalValue(std::string_view bytes, int precision, int scale) {
  TARN_CHECK(precision <= kMaxDecimalDigits);
  table::Int128 sum = 0;
  const bool negative = ReadGroups(bytes, precision, scale, [&](uint64_t value, int digits) {
    sum = (sum * kPowersOfTen[digits]) + value;
  });
  return negative ? -sum : sum;
}

// The fewest digits that tell it apart, with an exponent only past 15 zeros.
std::string DoubleText(double value) {
  constexpr int kMaxZeros = 15;
  if (!std::isfinite(value)) throw Error(Code::kCorrupt, "MySQL sent a number that is not finite");
  std::array<char, 32> buffer{};
  char* end =
      std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific)
          .ptr;
  char* mark = std::find(buffer.begin(), end, 'e');
  const std::string mantissa(buffer.begin(), mark);
  const int exponent = std::stoi(std::string(mark + 1, end));
  std::string digits = mantissa;
  std::erase(digits, '.');
  const std::string sign = std::signbit(value) ? "-" : "";
  const int point = exponent + 1;
  const auto count = static_cast<int>(digits.size());
  if (point <= -kMaxZeros || (point > kMaxZeros && count <= point)) {
    return Format("{}{}e{}", sign, mantissa, exponent);
  }
  if (point <= 0) return sign + "0." + std::string(-point, '0') + digits;
  return sign + (count <= point ? digits.append(point - count, '0') : digits.insert(point, 1, '.'));
}

}  // namespace tarn::source::mysql
