#include "table/literal.h"

#include <arrow/util/utf8.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "table/schema.h"

namespace tarn::table {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
std::string Store(T value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

// NULL unless `bytes` is one Stored.
template <typename Stored, typename Held>
Literal Load(std::string_view bytes) {
  Stored value{};
  if (bytes.size() != sizeof value) return {};
  std::memcpy(&value, bytes.data(), sizeof value);
  return Literal(std::in_place_type<Held>, value);
}

// The shortest big-endian two's complement form.
std::string StoreDecimal(Int128 value) {
  std::string bytes;
  while (true) {
    const auto low = static_cast<int8_t>(value);
    bytes.insert(bytes.begin(), static_cast<char>(low));
    if (value == low) return bytes;
    value >>= 8;
  }
}

Literal LoadDecimal(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > sizeof(Int128)) return {};
  Int128 value = (static_cast<uint8_t>(bytes.front()) & 0x80) != 0 ? -1 : 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<uint8_t>(byte);
  return Literal(std::in_place_type<Int128>, value);
}

std::strong_ordering CompareDoubles(double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return std::isnan(left) <=> std::isnan(right);
  return std::strong_order(left, right);
}

}  // namespace

bool IsNaN(const Literal& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

bool IsUtf8(std::string_view bytes) {
  [[maybe_unused]] static const bool kReady = [] {
    arrow::util::InitializeUTF8();
    return true;
  }();
  return arrow::util::ValidateUTF8(bytes);
}

std::strong_ordering Compare(const Literal& left, const Literal& right) {
  TARN_CHECK(left.index() == right.index() && !IsNull(left));
  return std::visit(
      [&right]<typename T>(const T& value) -> std::strong_ordering {
        if constexpr (std::is_same_v<T, double>) {
          return CompareDoubles(value, std::get<T>(right));
        } else {
          return value <=> std::get<T>(right);
        }
      },
      left);
}

std::string ToBytes(const Literal& value, const Type& type) {
  TARN_CHECK(!type.nested() && !IsNull(value));
  switch (type.kind) {
    case TypeKind::kBoolean:
      return Store<uint8_t>(std::get<bool>(value) ? 1 : 0);
    case TypeKind::kInt:
    case TypeKind::kDate:
      return Store(static_cast<int32_t>(std::get<int64_t>(value)));
    case TypeKind::kLong:
    case TypeKind::kTime:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return Store(std::get<int64_t>(value));
    case TypeKind::kFloat:
      return Store(static_cast<float>(std::get<double>(value)));
    case TypeKind::kDouble:
      return Store(std::get<double>(value));
    case TypeKind::kDecimal:
      return StoreDecimal(std::get<Int128>(value));
    default:
      return std::get<std::string>(value);
  }
}

Literal FromBytes(std::string_view bytes, const Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return bytes.size() == 1 ? Literal(bytes.front() != 0) : Literal();
    case TypeKind::kInt:
    case TypeKind::kDate:
      return Load<int32_t, int64_t>(bytes);
    case TypeKind::kLong:
      return bytes.size() == 4 ? Load<int32_t, int64_t>(bytes) : Load<int64_t, int64_t>(bytes);
    case TypeKind::kTime:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return Load<int64_t, int64_t>(bytes);
    case TypeKind::kFloat:
      return Load<float, double>(bytes);
    case TypeKind::kDouble:
      return bytes.size() == 4 ? Load<float, double>(bytes) : Load<double, double>(bytes);
    case TypeKind::kDecimal:
      return LoadDecimal(bytes);
    case TypeKind::kString:
      return IsUtf8(bytes) ? Literal(std::string(bytes)) : Literal();
    case TypeKind::kUuid:
      return bytes.size() == kUuidBytes ? Literal(std::string(bytes)) : Literal();
    case TypeKind::kFixed:  // A bound may be shorter than the type.
    case TypeKind::kBinary:
      return std::string(bytes);
    default:
      return {};
  }
}

}  // namespace tarn::table
