#include "delta/vectors.h"

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/hex.h"
#include "codec/deletion_vector.h"
#include "delta/values.h"

namespace tarn::delta {
namespace {

constexpr size_t kUuidLetters = 20;
constexpr int64_t kFrameBytes = 8;  // A length before a vector, and a checksum after it.

std::string DecodeZ85(std::string_view text) {
  constexpr std::string_view kDigits =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    // Rust's writers start a short last word with a # for each missing byte. No whole one can.
    const size_t missing = text.size() == 5 ? std::min<size_t>(text.find_first_not_of('#'), 3) : 0;
    uint64_t word = 0;
    for (const char c : text.substr(missing, 5 - missing))
      word = (word * kDigits.size()) + std::min<size_t>(kDigits.find(c), UINT32_MAX);
    if (text.size() < 5 || text.substr(0, 5).find_first_not_of(kDigits) != std::string_view::npos ||
        word > UINT32_MAX) {
      throw Error(Code::kCorrupt, "a deletion vector's text is not in Z85");
    }
    for (int shift = 24 - (8 * static_cast<int>(missing)); shift >= 0; shift -= 8)
      bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

// Its text is a folder, or nothing, and then a UUID.
std::string RelativeUrl(std::string_view text, const std::string& folder) {
  if (text.size() < kUuidLetters)
    throw Error(Code::kCorrupt, "a deletion vector's name is too short");
  const std::string_view prefix = text.substr(0, text.size() - kUuidLetters);
  const std::string uuid = UuidText(DecodeZ85(text.substr(prefix.size())));
  return Format("{}{}{}deletion_vector_{}.bin", folder, prefix, prefix.empty() ? "" : "/", uuid);
}

}  // namespace

void AttachVector(const DeletionVector& vector, const std::string& folder, table::ScanTask& task) {
  if (!std::in_range<int32_t>(vector.size_bytes) || vector.size_bytes < 0) {
    throw Error(Code::kCorrupt, "a deletion vector claims {} bytes", vector.size_bytes);
  }
  if (vector.storage == "i") {
    const std::string bytes = DecodeZ85(vector.text);
    auto positions = codec::DecodeBareVector(
        std::string_view(bytes).substr(0, static_cast<size_t>(vector.size_bytes)));
    if (std::cmp_not_equal(positions.cardinality(), vector.cardinality)) {
      throw Error(Code::kCorrupt, "a deletion vector holds {} positions, but counts {}",
                  positions.cardinality(), vector.cardinality);
    }
    task.deleted = std::make_shared<roaring::Roaring64Map>(std::move(positions));
    return;
  }
  if (vector.storage != "u" && vector.storage != "p") {
    throw Error(Code::kUnsupported,
                "a deletion vector has the storage type '{}', which Tarn does not know",
                vector.storage);
  }
  // Iceberg's vectors have the same form. The file's size is not recorded.
  task.deletes.Add(std::make_shared<table::DataFile>(table::DataFile{
      .content = table::FileContent::kPositionDeletes,
      .path = vector.storage == "u" ? RelativeUrl(vector.text, folder) : ToUrl(folder, vector.text),
      .format = table::FileFormat::kPuffin,
      .rows = vector.cardinality,
      .size_bytes = std::numeric_limits<int64_t>::max(),
      .referenced_data_file = task.file.path,
      .blob = table::ByteRange{vector.offset.value_or(1), vector.size_bytes + kFrameBytes}}));
}

}  // namespace tarn::delta
