#include "codec/deletion_vector.h"

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "base/error.h"
#include "codec/compression.h"

namespace tarn::codec {
namespace {

constexpr std::string_view kMagic = "\xD1\xD3\x39\x64";
constexpr size_t kWordBytes = sizeof(uint32_t);

[[noreturn]] void Fail(std::string_view reason) {
  throw Error(Code::kCorrupt, "a deletion vector {}", reason);
}

template <typename T>
T TakeLittleEndian(std::string_view& bytes) {
  T value{};
  if (bytes.size() < sizeof value) Fail("is cut short");
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

uint32_t TakeBigEndian(std::string_view& bytes) {
  return __builtin_bswap32(TakeLittleEndian<uint32_t>(bytes));
}

void AppendBigEndian(uint32_t value, std::string& bytes) {
  value = __builtin_bswap32(value);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Roaring64Map::readSafe() stays within its input, but does not check that the result is sound.
void SkipValidBitmap(std::string_view& bytes) {
  const size_t size =
      roaring::api::roaring_bitmap_portable_deserialize_size(bytes.data(), bytes.size());
  auto* parsed = size == 0
                     ? nullptr
                     : roaring::api::roaring_bitmap_portable_deserialize_safe(bytes.data(), size);
  if (parsed == nullptr) Fail("holds a malformed bitmap");
  const char* reason = nullptr;
  const bool valid = roaring::api::roaring_bitmap_internal_validate(parsed, &reason);
  roaring::api::roaring_bitmap_free(parsed);
  if (!valid) Fail("holds a malformed bitmap");
  bytes.remove_prefix(size);
}

void CheckBitmaps(std::string_view bytes) {
  int64_t last_key = -1;
  for (auto count = TakeLittleEndian<uint64_t>(bytes); count > 0; --count) {
    const auto key = TakeLittleEndian<int32_t>(bytes);
    if (key <= std::exchange(last_key, key)) Fail("holds negative or unordered positions");
    SkipValidBitmap(bytes);
  }
  if (!bytes.empty()) Fail("has bytes after its last bitmap");
}

}  // namespace

std::string EncodeDeletionVector(roaring::Roaring64Map positions) {
  positions.runOptimize();
  const size_t size = kMagic.size() + positions.getSizeInBytes();
  TARN_CHECK(std::in_range<int32_t>(size + (2 * kWordBytes)));
  std::string blob;
  blob.reserve(size + (2 * kWordBytes));
  AppendBigEndian(static_cast<uint32_t>(size), blob);
  blob += kMagic;
  blob.resize(kWordBytes + size);
  positions.write(blob.data() + kWordBytes + kMagic.size());
  AppendBigEndian(Crc32(std::string_view(blob).substr(kWordBytes)), blob);
  return blob;
}

roaring::Roaring64Map DecodeDeletionVector(std::string_view blob) {
  const size_t size = TakeBigEndian(blob);
  if (size + kWordBytes != blob.size()) Fail("has the wrong length");
  const std::string_view body = blob.substr(0, size);
  blob.remove_prefix(size);
  if (!body.starts_with(kMagic)) Fail("lacks its magic bytes");
  if (TakeBigEndian(blob) != Crc32(body)) Fail("fails its checksum");
  return DecodeBareVector(body);
}

roaring::Roaring64Map DecodeBareVector(std::string_view body) {
  if (!body.starts_with(kMagic)) Fail("lacks its magic bytes");
  body.remove_prefix(kMagic.size());
  CheckBitmaps(body);
  return roaring::Roaring64Map::readSafe(body.data(), body.size());
}

// Only a bitmap of 32 bits gives these in bulk. The portable form has it after a count and a key.
std::vector<uint8_t> ToBits(const roaring::Roaring64Map& positions) {
  constexpr size_t kHeadBytes = sizeof(uint64_t) + kWordBytes;
  if (positions.isEmpty()) return {};
  TARN_CHECK(std::in_range<uint32_t>(positions.maximum()));
  std::vector<char> portable(positions.getSizeInBytes());
  positions.write(portable.data());
  const auto low = roaring::Roaring::readSafe(&portable[kHeadBytes], portable.size() - kHeadBytes);
  const std::unique_ptr<roaring::api::bitset_t, decltype(&roaring::api::bitset_free)> bits(
      roaring::api::bitset_create(), roaring::api::bitset_free);
  if (!bits || !roaring::api::roaring_bitmap_to_bitset(&low.roaring, bits.get())) {
    throw std::bad_alloc();
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(bits->array);
  return {bytes, bytes + roaring::api::bitset_size_in_bytes(bits.get())};
}

}  // namespace tarn::codec
