#include "iceberg/transform.h"

#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/transform_values.h"

namespace tarn::iceberg {
namespace {

using Kind = Transform::Kind;
using table::Int128;
using table::Literal;
using table::TypeKind;

// In the order of Transform::Kind.
constexpr std::array<std::string_view, 8> kNames = {"identity", "bucket", "truncate", "year",
                                                    "month",    "day",    "hour",     "void"};

constexpr int64_t kMicrosPerHour = 3'600'000'000;
constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

bool HasArgument(Kind kind) { return kind == Kind::kBucket || kind == Kind::kTruncate; }

template <typename T>
T FloorMod(T value, T divisor) {
  const T rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

int64_t FloorDiv(int64_t value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

// The calendar repeats every 400 years, which brings any date within the range of std::chrono.
int64_t MonthsSinceEpoch(int64_t days) {
  constexpr int64_t kCycleDays = 146'097;
  constexpr int64_t kCycleMonths = int64_t{400} * 12;
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(FloorMod(days, kCycleDays))));
  const int64_t years = static_cast<int>(date.year()) - 1970;
  const int64_t months = static_cast<unsigned>(date.month()) - 1;
  return (FloorDiv(days, kCycleDays) * kCycleMonths) + (years * 12) + months;
}

int64_t ToTimeUnit(Kind unit, TypeKind source, int64_t value) {
  if (unit == Kind::kHour) return FloorDiv(value, kMicrosPerHour);
  const int64_t days = source == TypeKind::kDate ? value : FloorDiv(value, kMicrosPerDay);
  if (unit == Kind::kDay) return days;
  const int64_t months = MonthsSinceEpoch(days);
  return unit == Kind::kMonth ? months : FloorDiv(months, 12);
}

// MurmurHash3, x86, 32 bits, with seed 0.
uint32_t Murmur3(std::string_view bytes) {
  const auto scramble = [](std::string_view word) {
    uint32_t bits = 0;
    std::memcpy(&bits, word.data(), word.size());
    return std::rotl(bits * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  const auto size = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    hash = (std::rotl(hash ^ scramble(bytes.substr(0, 4)), 13) * 5) + 0xE6546B64U;
  }
  hash ^= scramble(bytes) ^ size;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

// The lowest values wrap around, as in Java, whose pruning depends on it.
int64_t TruncateInteger(int32_t width, TypeKind source, int64_t value) {
  const Int128 result = Int128{value} - FloorMod<int64_t>(value, width);
  return source == TypeKind::kInt ? int64_t{static_cast<int32_t>(result)}
                                  : static_cast<int64_t>(result);
}

Literal Truncate(int32_t width, TypeKind source, const Literal& value) {
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return source == TypeKind::kString
               ? std::string(FirstCharacters(*bytes, static_cast<size_t>(width)))
               : bytes->substr(0, width);
  }
  if (const auto* decimal = std::get_if<Int128>(&value)) {
    return *decimal - FloorMod<Int128>(*decimal, width);
  }
  return TruncateInteger(width, source, std::get<int64_t>(value));
}

}  // namespace

Transform ParseTransform(std::string_view text) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    Transform transform{.kind = static_cast<Kind>(i)};
    if (!text.starts_with(kNames[i])) continue;
    if (HasArgument(transform.kind) && text.size() > kNames[i].size()) {
      const std::string_view digits = text.substr(kNames[i].size() + 1);
      std::from_chars(digits.begin(), digits.end(), transform.argument);
    }
    if (HasArgument(transform.kind) == (transform.argument > 0) && ToString(transform) == text) {
      return transform;
    }
  }
  return {.kind = Kind::kUnknown, .unknown_name = std::string(text)};
}

std::string ToString(const Transform& transform) {
  if (transform.kind == Kind::kUnknown) return transform.unknown_name;
  const std::string_view name = kNames.at(static_cast<size_t>(transform.kind));
  return HasArgument(transform.kind) ? Format("{}[{}]", name, transform.argument)
                                     : std::string(name);
}

bool Accepts(const Transform& transform, const table::Type& source) {
  const TypeKind type = source.kind;
  const bool timestamp = type == TypeKind::kTimestamp || type == TypeKind::kTimestampTz;
  if (source.nested() || (HasArgument(transform.kind) && transform.argument <= 0)) return false;
  switch (transform.kind) {
    case Kind::kBucket:
      return type != TypeKind::kBoolean && type != TypeKind::kFloat && type != TypeKind::kDouble;
    case Kind::kTruncate:
      return type == TypeKind::kInt || type == TypeKind::kLong || type == TypeKind::kDecimal ||
             type == TypeKind::kString || type == TypeKind::kBinary;
    case Kind::kYear:
    case Kind::kMonth:
    case Kind::kDay:
      return timestamp || type == TypeKind::kDate;
    case Kind::kHour:
      return timestamp;
    default:
      return transform.kind != Kind::kUnknown;
  }
}

table::Type ResultType(const Transform& transform, const table::Type& source) {
  switch (transform.kind) {
    case Kind::kIdentity:
    case Kind::kTruncate:
    case Kind::kVoid:
      return source;
    case Kind::kDay:
      return {.kind = TypeKind::kDate};
    case Kind::kUnknown:
      return {.kind = TypeKind::kBinary};
    default:
      return {.kind = TypeKind::kInt};
  }
}

Literal Apply(const Transform& transform, const table::Type& source, const Literal& value) {
  TARN_CHECK(Accepts(transform, source));
  if (table::IsNull(value) || transform.kind == Kind::kVoid) return {};
  switch (transform.kind) {
    case Kind::kIdentity:
      return value;
    case Kind::kBucket:
      return int64_t{(BucketHash(source, value) & INT32_MAX) % transform.argument};
    case Kind::kTruncate:
      return Truncate(transform.argument, source.kind, value);
    default:
      return ToTimeUnit(transform.kind, source.kind, std::get<int64_t>(value));
  }
}

void ApplyToIntegers(const Transform& transform, TypeKind source, std::span<int64_t> values) {
  for (int64_t& value : values) {
    if (transform.kind == Kind::kBucket) {
      const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
      value = BucketOf({bytes.data(), bytes.size()}, transform.argument);
    } else if (transform.kind == Kind::kTruncate) {
      value = TruncateInteger(transform.argument, source, value);
    } else {
      value = ToTimeUnit(transform.kind, source, value);
    }
  }
}

int32_t BucketOf(std::string_view bytes, int32_t buckets) {
  return static_cast<int32_t>(Murmur3(bytes) & INT32_MAX) % buckets;
}

int32_t BucketHash(const table::Type& type, const Literal& value) {
  const bool integer = std::holds_alternative<int64_t>(value);
  return static_cast<int32_t>(Murmur3(integer ? table::ToBytes(value, {.kind = TypeKind::kLong})
                                              : table::ToBytes(value, type)));
}

}  // namespace tarn::iceberg
