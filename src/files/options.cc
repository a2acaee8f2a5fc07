#include "files/options.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace tarn::files {
namespace {

using namespace std::string_view_literals;

template <typename Kind>
struct Known {
  Kind kind;
  std::string_view names;       // Each between spaces.
  std::string_view extensions;  // Likewise. The first is for new files.
  std::string_view magic;
};

constexpr auto kFormats = std::to_array<Known<FileFormat>>({
    {FileFormat::kAuto, " auto "},
    {FileFormat::kParquet, " parquet ", " parquet parq pq ", "PAR1"},
    {FileFormat::kOrc, " orc ", " orc "},
    {FileFormat::kAvro, " avro ", " avro ", "Obj\x01"},
    {FileFormat::kCsv, " csv ", " csv csvwithnames "},
    {FileFormat::kTsv, " tsv tabseparated ", " tsv tab tsvwithnames tabseparated "},
    {FileFormat::kJson, " jsoneachrow jsonlines jsonl ndjson json ",
     " jsonl ndjson json jsoneachrow "},
});

constexpr auto kCompressions = std::to_array<Known<Compression>>({
    {Compression::kAuto, " auto  "},
    {Compression::kNone, " none "},
    {Compression::kGzip, " gzip gz deflate ", " gz gzip deflate ", "\x1F\x8B"},
    {Compression::kZstd, " zstd zst ", " zst zstd ", "\x28\xB5\x2F\xFD"},
    {Compression::kBzip2, " bz2 bzip2 ", " bz2 bzip2 "},
    {Compression::kXz, " xz lzma ", " xz lzma ", "\xFD\x37\x7A\x58\x5A\0"sv},
    {Compression::kLz4, " lz4 ", " lz4 ", "\x04\x22\x4D\x18"},
    {Compression::kBrotli, " brotli br ", " br "},
});

template <typename Kind, size_t kCount>
std::optional<Kind> Find(const std::array<Known<Kind>, kCount>& all,
                         std::string_view Known<Kind>::* list, std::string_view word) {
  if (word.find(' ') != std::string_view::npos) return std::nullopt;
  const std::string spaced = " " + ToLower(word) + " ";
  for (const Known<Kind>& known : all) {
    if ((known.*list).find(spaced) != std::string_view::npos) return known.kind;
  }
  return std::nullopt;
}

template <typename Kind, size_t kCount>
Kind OfName(const std::array<Known<Kind>, kCount>& all, std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return Kind::kAuto;
  return Find(all, &Known<Kind>::extensions, name.substr(dot + 1)).value_or(Kind::kAuto);
}

template <typename Kind, size_t kCount>
Kind OfBytes(const std::array<Known<Kind>, kCount>& all, std::string_view start) {
  for (const Known<Kind>& known : all) {
    if (!known.magic.empty() && start.starts_with(known.magic)) return known.kind;
  }
  return Kind::kAuto;
}

template <typename Kind, size_t kCount>
std::string ExtensionOf(const std::array<Known<Kind>, kCount>& all, Kind kind) {
  const std::string_view list = all.at(static_cast<size_t>(kind)).extensions;
  return list.empty() ? "" : Format(".{}", list.substr(1, list.find(' ', 1) - 1));
}

}  // namespace

std::string Options::Key() const {
  return Format("{} {} {} {} {} {} {} {} {} {} {}", static_cast<int>(format), header_rows,
                static_cast<int>(compression), static_cast<int>(delimiter),
                static_cast<int>(decimal_mark), static_cast<int>(day_order), skipped_lines,
                detect_header, skip_blank_rows, encoding, null_text);
}

bool SetFormat(std::string_view name, Options& options) {
  const std::string lower = ToLower(name);
  const size_t with = std::min(lower.find("withnames"), lower.size());
  const std::string suffix = lower.substr(with);
  const auto format = Find(kFormats, &Known<FileFormat>::names, lower.substr(0, with));
  const bool delimited = format == FileFormat::kCsv || format == FileFormat::kTsv;
  const int header_rows = suffix == "withnames" ? 1 : suffix == "withnamesandtypes" ? 2 : 0;
  if (!format || (!suffix.empty() && (!delimited || header_rows == 0))) return false;
  options.format = *format;
  options.header_rows = header_rows;
  return true;
}

std::optional<Compression> ParseCompression(std::string_view name) {
  return Find(kCompressions, &Known<Compression>::names, name);
}

FileFormat FormatOfName(std::string_view name) {
  if (CompressionOfName(name) != Compression::kAuto) name = name.substr(0, name.rfind('.'));
  return OfName(kFormats, name);
}

Compression CompressionOfName(std::string_view name) { return OfName(kCompressions, name); }

// The marks of bzip2 and ORC are letters, with which text could start too.
Compression CompressionOfBytes(std::string_view start) {
  if (start.starts_with("BZh") && start.size() >= 10 && start.substr(4, 6) == "1AY&SY") {
    return Compression::kBzip2;
  }
  return OfBytes(kCompressions, start);
}

FileFormat FormatOfBytes(std::string_view start) {
  const bool binary = start.substr(0, 256).find('\0') != std::string_view::npos;
  return binary && start.starts_with("ORC") ? FileFormat::kOrc : OfBytes(kFormats, start);
}

std::string Extension(FileFormat format, Compression compression) {
  return ExtensionOf(kFormats, format) + ExtensionOf(kCompressions, compression);
}

}  // namespace tarn::files
