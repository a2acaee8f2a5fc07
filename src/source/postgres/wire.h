#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/clock.h"
#include "source/field_reader.h"

namespace tarn::source::postgres {

// PostgreSQL counts from 2000-01-01.
inline constexpr int32_t kEpochDays = 10957;
inline constexpr int64_t kMicrosPerDay = 86'400'000'000;
inline constexpr int64_t kEpochMicros = kEpochDays * kMicrosPerDay;

template <typename T>
T SwapBytes(T value) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(value);
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(bits));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(bits));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(bits));
  return value;
}

template <typename T>
void AppendBigEndian(std::string& out, T value) {
  value = SwapBytes(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Reads big-endian fields from a message.
class WireReader : public FieldReader<WireReader> {
 public:
  static constexpr std::string_view kTooShort = "PostgreSQL sent a message that ends too early";

  explicit WireReader(std::string_view bytes) : FieldReader(bytes) {}

  template <typename T>
  T Read() {
    return SwapBytes(LittleEndian<T>());
  }

  // Ends at a zero byte.
  std::string_view String() {
    const std::string_view text = Bytes(rest().find('\0'));
    Bytes(1);
    return text;
  }

  Instant Time() { return Instant(Duration(Read<int64_t>() + kEpochMicros)); }
};

}  // namespace tarn::source::postgres
