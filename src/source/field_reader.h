#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace tarn::source {

static_assert(std::endian::native == std::endian::little);

// Takes fields from the front of what a server sent. Reading past its end throws Code::kCorrupt,
// with the text `Reader::kTooShort`.
template <typename Reader>
class FieldReader {
 public:
  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) ThrowShort();
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }

 private:
  friend Reader;

  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T LittleEndian() {
    T value;
    std::memcpy(&value, Bytes(sizeof value).data(), sizeof value);
    return value;
  }

  [[noreturn, gnu::noinline]] static void ThrowShort() {
    throw Error(Code::kCorrupt, "{}", Reader::kTooShort);
  }

  std::string_view rest_;
};

}  // namespace tarn::source
