#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tarn::codec {

enum class Compression : uint8_t { kRawDeflate, kGzip, kSnappy, kZstd };

// Code::kCorrupt if `bytes` is damaged or would give more than `max_bytes`.
std::string Decompress(Compression compression, std::string_view bytes, size_t max_bytes);

// In the form Compression::kRawDeflate. `bytes` is under 2 GiB.
std::string Deflate(std::string_view bytes);
std::string Gzip(std::string_view text);  // Likewise, as a whole file.

uint32_t Crc32(std::string_view bytes);

}  // namespace tarn::codec
