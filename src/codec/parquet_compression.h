#pragma once

#include <cstdint>
#include <optional>

namespace tarn::codec {

struct ParquetCompression {
  enum class Codec : uint8_t { kZstd, kGzip, kBrotli, kSnappy, kLz4, kNone };

  Codec codec = Codec::kZstd;
  std::optional<int> level;  // Only for the first three.
};

}  // namespace tarn::codec
