#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "source/field_reader.h"

namespace tarn::source::mysql {

// Reads little-endian fields from an event or a value.
class ByteReader : public FieldReader<ByteReader> {
 public:
  static constexpr std::string_view kTooShort =
      "MySQL sent an event or a value that ends too early";

  explicit ByteReader(std::string_view bytes) : FieldReader(bytes) {}

  template <typename T>
  T Read() {
    return LittleEndian<T>();
  }
  uint8_t Byte() { return Read<uint8_t>(); }

  // These two take up to eight bytes.
  uint64_t Unsigned(size_t size) {
    uint64_t value = 0;
    if (size > sizeof value) ThrowShort();
    if (size > 0) std::memcpy(&value, Bytes(size).data(), size);
    return value;
  }
  uint64_t BigEndian(size_t size) {
    const uint64_t value = __builtin_bswap64(Unsigned(size));
    return size == 0 ? 0 : value >> (64 - (8 * size));
  }

  // The protocol's integer of one, three, four or nine bytes.
  uint64_t Packed() {
    const uint8_t first = Byte();
    if (first < 252) return first;
    return Unsigned(first == 254 ? 8 : first - 250);
  }
  std::string_view PackedBytes() { return Bytes(Packed()); }
};

template <typename T>
void AppendLittleEndian(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline bool HasBit(std::string_view bitmap, size_t index) {
  return ((static_cast<uint8_t>(bitmap[index / 8]) >> (index % 8)) & 1U) != 0;
}

}  // namespace tarn::source::mysql
