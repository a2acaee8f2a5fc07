#pragma once

#include <cstdint>
#include <roaring/roaring64map.hh>
#include <string>
#include <string_view>
#include <vector>

// The blob that holds a data file's deleted positions: length, magic, bitmap and checksum.
namespace tarn::codec {

inline constexpr std::string_view kVectorBlobType = "deletion-vector-v1";

std::string EncodeDeletionVector(roaring::Roaring64Map positions);
// Throws Code::kCorrupt.
roaring::Roaring64Map DecodeDeletionVector(std::string_view blob);
roaring::Roaring64Map DecodeBareVector(std::string_view body);  // The magic and the bitmap alone.

// A bit for each position, lowest first, at least up to the last. All must be below 2^32.
std::vector<uint8_t> ToBits(const roaring::Roaring64Map& positions);

}  // namespace tarn::codec
