#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "codec/avro_schema.h"

namespace tarn::codec {

// A position in Avro's binary encoding. Copy it to read the same bytes again. Every read throws
// Code::kCorrupt rather than pass the end, or take a value of another type.
class AvroDecoder {
 public:
  explicit AvroDecoder(std::string_view bytes) : rest_(bytes) {}

  size_t remaining() const { return rest_.size(); }

  int64_t ReadLong() {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return static_cast<int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    }
    Fail("a number is cut short or too long");
  }

  std::string_view ReadFixed(size_t size) {
    if (size > rest_.size()) Fail("a value is cut short");
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view ReadBytes() { return ReadFixed(static_cast<size_t>(ReadLong())); }

  // Calls `read_item` for each item of an array, or each key and value of a map.
  template <typename ReadItem>
  void ReadItems(const ReadItem& read_item) {
    while (size_t count = ReadBlockCount()) {
      for (; count > 0; --count) read_item();
    }
  }

  // The type of the value that follows: for a union, the branch taken. Null for a null.
  const AvroType* Resolve(const AvroType& type) {
    const AvroType* result = &type;
    if (type.kind == AvroType::Kind::kUnion) {
      const auto branch = static_cast<size_t>(ReadLong());
      if (branch >= type.children.size()) Fail("a union has no such branch");
      result = type.children[branch].type.get();
    }
    return result->kind == AvroType::Kind::kNull ? nullptr : result;
  }

  // These take a type from Resolve().
  int64_t ReadInteger(const AvroType& type) {
    if (type.kind != AvroType::Kind::kInt) Expect(type, AvroType::Kind::kLong);
    return ReadLong();
  }
  int32_t ReadInt32(const AvroType& type) {
    const int64_t value = ReadInteger(type);
    if (!std::in_range<int32_t>(value)) Fail("a number does not fit in 32 bits");
    return static_cast<int32_t>(value);
  }
  bool ReadBoolean(const AvroType& type);
  double ReadFloating(const AvroType& type);
  std::string_view ReadBinary(const AvroType& type);  // Bytes, a string or a fixed.

  void Skip(const AvroType& type);

  static void Expect(const AvroType& type, AvroType::Kind kind) {
    if (type.kind != kind) Fail("a field has the wrong type");
  }

 private:
  [[noreturn]] static void Fail(const char* reason);
  size_t ReadBlockCount();

  std::string_view rest_;
};

}  // namespace tarn::codec
