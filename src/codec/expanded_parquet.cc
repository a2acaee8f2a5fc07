#include "codec/expanded_parquet.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "codec/thrift.h"

namespace tarn::codec {
namespace {

// The ids of fields in parquet.thrift, by struct.
constexpr int kFileRowGroups = 4, kFileEncryption = 8;
constexpr int kGroupColumns = 1;
constexpr int kColumnPath = 1, kColumnMetadata = 3, kColumnFirstIndex = 4, kColumnLastIndex = 7;
constexpr int kCodec = 4, kUncompressedBytes = 6, kCompressedBytes = 7, kDataOffset = 9,
              kIndexOffset = 10, kDictionaryOffset = 11;
constexpr int kPageUncompressedBytes = 2, kPageCompressedBytes = 3, kPageCrc = 4, kPageV2 = 8;
constexpr int kV2DefinitionBytes = 5, kV2RepetitionBytes = 6, kV2IsCompressed = 7;

constexpr int64_t kNoCodec = 0, kGzipCodec = 2, kZstdCodec = 6;

constexpr std::string_view kMagic = "PAR1";
constexpr int64_t kTailBytes = 8;
constexpr int64_t kMaxBytes = 64 << 20;  // Of a footer or a chunk, which are held whole.
// Past this, a chunk would take much room, and decompresses about as fast as it is read.
constexpr int64_t kMaxRatio = 16;
// Unless it is this small: DuckDB makes a new decompressor for each page, however little it holds.
constexpr int64_t kSmallBytes = 1 << 20;

// The size in `header`'s field `id`, which must fit within `most`.
size_t SizeIn(const ThriftStruct& header, int id, size_t most) {
  const int64_t size = header.Integer(id);
  if (size < 0 || std::cmp_greater(size, most)) {
    throw Error(Code::kCorrupt, "a Parquet page has an impossible size");
  }
  return static_cast<size_t>(size);
}

void ExpandPage(Compression compression, std::string_view& rest, std::string& pages) {
  ThriftStruct header = ThriftStruct::Take(rest);
  const size_t size = SizeIn(header, kPageUncompressedBytes, INT32_MAX - pages.size());
  const std::string_view body = rest.substr(0, SizeIn(header, kPageCompressedBytes, rest.size()));
  rest.remove_prefix(body.size());
  size_t plain = 0;
  if (header.Has(kPageV2)) {
    const ThriftStruct v2 = header.Struct(kPageV2);
    plain = SizeIn(v2, kV2DefinitionBytes, body.size());
    plain += SizeIn(v2, kV2RepetitionBytes, body.size() - plain);
    if (!v2.Boolean(kV2IsCompressed).value_or(true)) plain = body.size();
  }
  header.SetInteger(kPageCompressedBytes, static_cast<int64_t>(size));
  header.Erase(kPageCrc);
  header.AppendTo(pages);
  const size_t end = pages.size() + size;
  pages += body.substr(0, plain);
  if (size > plain) pages += Decompress(compression, body.substr(plain), size - plain);
  if (pages.size() != end) throw Error(Code::kCorrupt, "a Parquet page is not of its stated size");
}

// With zeros past the end of `bytes`.
void CopyFrom(std::string_view bytes, int64_t offset, std::span<char> into) {
  const size_t start = std::min(static_cast<size_t>(offset), bytes.size());
  std::ranges::fill(into.subspan(bytes.copy(into.data(), into.size(), start)), '\0');
}

}  // namespace

std::unique_ptr<ExpandedParquet> ExpandedParquet::Open(int64_t size, Fetch original, Keep keep) {
  if (size < kTailBytes) return nullptr;
  auto file = std::make_unique<ExpandedParquet>();
  file->original_size_ = size;
  file->original_ = std::move(original);
  file->keep_ = std::move(keep);
  try {
    std::string bytes(kTailBytes, '\0');
    file->original_(size - kTailBytes, bytes);
    uint32_t length = 0;
    std::memcpy(&length, bytes.data(), sizeof length);
    if (!bytes.ends_with(kMagic) || length > std::min(size - kTailBytes, kMaxBytes)) return nullptr;
    bytes.resize(length);
    file->original_(size - kTailBytes - length, bytes);
    std::string_view rest = bytes;
    ThriftStruct footer = ThriftStruct::Take(rest);
    if (footer.Has(kFileEncryption)) return nullptr;
    footer.EditEach(kFileRowGroups, [&](ThriftStruct& group) {
      group.EditEach(kGroupColumns, [&](ThriftStruct& column) { file->Relocate(column); });
    });
    footer.AppendTo(file->footer_);
  } catch (const Error& error) {
    if (error.code() != Code::kCorrupt) throw;
    return nullptr;
  }
  const auto length = static_cast<uint32_t>(file->footer_.size());
  file->footer_.append(reinterpret_cast<const char*>(&length), sizeof length).append(kMagic);
  return file->chunks_.empty() ? nullptr : std::move(file);
}

void ExpandedParquet::Read(int64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const int64_t end =
        offset < original_size_ ? original_size_ : (offset / kSlotBytes + 1) * kSlotBytes;
    const std::span<char> part = into.first(std::min(std::ssize(into), end - offset));
    if (offset < original_size_) {
      original_(offset, part);
    } else if (offset < SlotAt(0)) {
      std::ranges::fill(part, '\0');
    } else if (offset >= SlotAt(chunks_.size())) {
      CopyFrom(footer_, offset - SlotAt(chunks_.size()), part);
    } else if (offset % kSlotBytes > INT32_MAX) {
      std::ranges::fill(part, '\0');  // A reader that guesses where the footer starts comes here.
    } else {
      const Chunk& chunk = chunks_[static_cast<size_t>((offset - SlotAt(0)) / kSlotBytes)];
      std::string pages;
      keep_(chunk.start, chunk.expanded_bytes, offset % kSlotBytes, part,
            [&](int64_t from, std::span<char> to) {
              if (pages.empty()) pages = Expand(chunk);
              CopyFrom(pages, from, to);
            });
    }
    offset += std::ssize(part);
    into = into.subspan(part.size());
  }
}

int64_t ExpandedParquet::SlotAt(size_t number) const {
  return ((original_size_ / kSlotBytes) + 1 + static_cast<int64_t>(number)) * kSlotBytes;
}

void ExpandedParquet::Relocate(ThriftStruct& column) {
  if (column.Has(kColumnPath)) return;
  ThriftStruct metadata = column.Struct(kColumnMetadata);
  const int64_t codec = metadata.Integer(kCodec);
  // Some writers give zero for an offset that there is none of.
  if (metadata.Has(kDictionaryOffset) && metadata.Integer(kDictionaryOffset) < std::ssize(kMagic)) {
    metadata.Erase(kDictionaryOffset);
  }
  const bool dictionary = metadata.Has(kDictionaryOffset);
  const int64_t start = metadata.Integer(dictionary ? kDictionaryOffset : kDataOffset);
  const int64_t stored = metadata.Integer(kCompressedBytes);
  const int64_t whole = metadata.Integer(kUncompressedBytes);
  if ((codec != kGzipCodec && codec != kZstdCodec) || stored <= 0 || stored > kMaxBytes ||
      whole <= 0 || whole > std::clamp(stored * kMaxRatio, kSmallBytes, kMaxBytes) ||
      start < std::ssize(kMagic) || start > original_size_ - stored) {
    return;
  }
  const int64_t slot = SlotAt(chunks_.size());
  const int64_t expanded = whole + (whole / 256) + 64;  // A page's header may grow by a few bytes.
  chunks_.push_back(
      {codec == kGzipCodec ? Compression::kGzip : Compression::kZstd, start, stored, expanded});
  metadata.SetInteger(kCodec, kNoCodec);
  metadata.SetInteger(kUncompressedBytes, expanded);
  metadata.SetInteger(kCompressedBytes, expanded);
  metadata.SetInteger(kDataOffset, slot);
  if (dictionary) metadata.SetInteger(kDictionaryOffset, slot);
  metadata.Erase(kIndexOffset);
  column.SetStruct(kColumnMetadata, metadata);
  for (int id = kColumnFirstIndex; id <= kColumnLastIndex; ++id) column.Erase(id);
}

std::string ExpandedParquet::Expand(const Chunk& chunk) const {
  std::string stored(static_cast<size_t>(chunk.stored_bytes), '\0');
  original_(chunk.start, stored);
  std::string pages;
  pages.reserve(static_cast<size_t>(chunk.expanded_bytes));
  for (std::string_view rest = stored; !rest.empty();) ExpandPage(chunk.compression, rest, pages);
  return pages;
}

}  // namespace tarn::codec
