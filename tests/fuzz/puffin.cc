#include "codec/puffin.h"

#include <array>
#include <bit>

#include "base/error.h"
#include "codec/compression.h"
#include "codec/deletion_vector.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

// Each kind of container, and positions past 32 bits.
std::vector<std::string> Vectors() {
  roaring::Roaring64Map runs;
  runs.addRange(65'000, 66'000);
  roaring::Roaring64Map dense;
  for (uint64_t position = 0; position < 10'000; position += 2) dense.add(position);
  return {codec::EncodeDeletionVector({1, 5, 70'000, uint64_t{1} << 40}),
          codec::EncodeDeletionVector(runs), codec::EncodeDeletionVector(dense)};
}

std::string BigEndian(size_t value) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(value));
  return {bytes.rbegin(), bytes.rend()};
}

// `body` lacks the length and the checksum.
void ReadVector(std::string_view body) {
  const roaring::Roaring64Map positions = codec::DecodeDeletionVector(
      BigEndian(body.size()) + std::string(body) + BigEndian(codec::Crc32(body)));
  TARN_CHECK(codec::DecodeDeletionVector(codec::EncodeDeletionVector(positions)) == positions);
  if (positions.isEmpty()) return;
  TARN_CHECK(*positions.begin() == positions.minimum());
  TARN_CHECK(positions.rank(positions.maximum()) == positions.cardinality());
}

std::vector<std::string> Files() {
  const std::string vector = Vectors().front();
  const codec::PuffinBlob blob{.type = std::string(codec::kVectorBlobType),
                               .fields = {1},
                               .range = {std::ssize(codec::kPuffinMagic), std::ssize(vector)},
                               .properties = {{"cardinality", "4"}}};
  return {std::string(codec::kPuffinMagic) + vector + codec::EncodePuffinFooter({blob, blob})};
}

void ReadFile(std::string_view file) {
  for (const auto& blob : codec::ListPuffinBlobs(file).value_or(std::vector<codec::PuffinBlob>())) {
    codec::DecodeDeletionVector(file.substr(blob.range.offset, blob.range.length));
  }
}

}  // namespace

Targets PuffinTargets() {
  const auto bodies = [] {
    std::vector<std::string> vectors = Vectors();
    for (std::string& vector : vectors) vector = vector.substr(4, vector.size() - 8);
    return vectors;
  };
  return {{"puffin", {Files, ReadFile}}, {"deletion_vector", {bodies, ReadVector}}};
}

}  // namespace tarn::fuzz
