#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/data_file.h"

// Puffin: blobs, and a footer that lists them.
namespace tarn::codec {

inline constexpr std::string_view kPuffinMagic = "PFA1";  // A file starts with it.

struct PuffinBlob {
  std::string type;
  std::vector<int32_t> fields;
  table::ByteRange range;
  std::map<std::string, std::string> properties;

  bool operator==(const PuffinBlob& other) const = default;
};

// What follows the last blob. The blobs belong to no snapshot yet.
std::string EncodePuffinFooter(const std::vector<PuffinBlob>& blobs);

// The blobs of a whole file, or nothing if its footer is compressed. Throws Code::kCorrupt.
std::optional<std::vector<PuffinBlob>> ListPuffinBlobs(std::string_view file);

}  // namespace tarn::codec
