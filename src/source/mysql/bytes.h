#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace tarn::source::mysql {

// Reads little-endian fields from an event or a value. Reading past its end throws Code::kCorrupt.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) ThrowShort();
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }

  template <typename T>
  T Read() {
    T value;
    std::memcpy(&value, Bytes(sizeof value).data(), sizeof value);
    return value;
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

 private:
  [[noreturn, gnu::noinline]] static void ThrowShort() {
    throw Error(Code::kCorrupt, "MySQL sent an event or a value that ends too early");
  }

  std::string_view rest_;
};

template <typename T>
void AppendLittleEndian(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline bool HasBit(std::string_view bitmap, size_t index) {
  return ((static_cast<uint8_t>(bitmap[index / 8]) >> (index % 8)) & 1U) != 0;
}

}  // namespace tarn::source::mysql
