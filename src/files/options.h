#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tarn::files {

enum class FileFormat : uint8_t { kAuto, kParquet, kOrc, kAvro, kCsv, kTsv, kJson };
enum class Compression : uint8_t { kAuto, kNone, kGzip, kZstd, kBzip2, kXz, kLz4, kBrotli };
enum class DayOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// How files are read and written. What is not set is found out for each file.
struct Options {
  FileFormat format = FileFormat::kAuto;
  int header_rows = 0;  // One of names, and then one of types.
  Compression compression = Compression::kAuto;

  std::string encoding;  // A name that iconv knows. Empty: UTF-8, or what a byte-order mark says.
  char delimiter = 0;    // Of CSV.
  char decimal_mark = 0;
  DayOrder day_order = DayOrder::kUnknown;
  std::string null_text = "\\N";
  int64_t skipped_lines = 0;
  bool detect_header = true;
  bool skip_blank_rows = true;

  std::string Key() const;  // Differs between any two.
};

// By ClickHouse's names, in any case. False if there is no such format.
bool SetFormat(std::string_view name, Options& options);
std::optional<Compression> ParseCompression(std::string_view name);
inline constexpr std::string_view kFormatNames =
    "Parquet, ORC, Avro, CSV, CSVWithNames, TSV, TSVWithNames or JSONEachRow";
inline constexpr std::string_view kCompressionNames = "none, gzip, zstd, bz2, xz, lz4 or brotli";

inline bool IsText(FileFormat format) { return format >= FileFormat::kCsv; }

// These give kAuto if they cannot tell.
FileFormat FormatOfName(std::string_view name);
Compression CompressionOfName(std::string_view name);
Compression CompressionOfBytes(std::string_view start);
FileFormat FormatOfBytes(std::string_view start);  // Only those that are not text.

std::string Extension(FileFormat format, Compression compression);  // Such as ".csv.gz".

}  // namespace tarn::files
