#include "iceberg/checksum.h"

#include <xxhash.h>

#include "base/error.h"

namespace tarn::iceberg {
namespace {

// Its value is two hashes in hexadecimal: of the sync marker, then of all the file's other bytes.
constexpr std::string_view kKey = "tarn.checksum";
constexpr size_t kDigits = 16;
constexpr size_t kSyncBytes = 16;

// As Avro stores the key and the length of the value.
std::string Label() { return std::string(kKey) + static_cast<char>(4 * kDigits); }

// A file ends in its marker, even if it has no block.
std::string HashMarker(std::string_view bytes) {
  return Format("{:016x}", XXH3_64bits(&bytes[bytes.size() - kSyncBytes], kSyncBytes));
}

std::string HashAround(std::string_view bytes, size_t gap) {
  const std::string_view after = bytes.substr(gap + kDigits);
  return Format("{:016x}",
                XXH3_64bits_withSeed(after.data(), after.size(), XXH3_64bits(bytes.data(), gap)));
}

}  // namespace

codec::AvroHeader WithRoomForChecksum(codec::AvroHeader header) {
  // JSON cannot hold these bytes, so no earlier part of the header looks the same.
  header[std::string(kKey)] = std::string(2 * kDigits, '\0');
  return header;
}

std::string FillInChecksum(std::string bytes) {
  const size_t label = bytes.find(Label() + '\0');
  TARN_CHECK(label != std::string::npos);
  const size_t value = label + Label().size();
  bytes.replace(value, kDigits, HashMarker(bytes));
  bytes.replace(value + kDigits, kDigits, HashAround(bytes, value + kDigits));
  return bytes;
}

void VerifyChecksum(std::string_view bytes) {
  if (bytes.size() < kSyncBytes) return;
  const std::string_view marker = bytes.substr(bytes.size() - kSyncBytes);
  const std::string_view header = bytes.substr(0, bytes.find(marker));
  const std::string start = Label() + HashMarker(bytes);
  const size_t found = header.find(start);
  if (found == std::string_view::npos) return;
  const size_t hash = found + start.size();
  if (bytes.substr(hash, kDigits) != HashAround(bytes, hash)) {
    throw Error(Code::kCorrupt, "it is damaged or cut short: it fails its checksum");
  }
}

}  // namespace tarn::iceberg
