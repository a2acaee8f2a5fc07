#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "source/mysql/bytes.h"
#include "source/mysql/charsets.h"
#include "source/mysql/column_writer.h"
#include "source/mysql/shape.h"

namespace tarn::source::mysql {

// A column as the log describes it.
struct SentColumn {
  uint8_t type = 0;        // Its number in the protocol.
  uint32_t size = 0;       // Of a value. For one whose size varies, the most.
  uint8_t size_bytes = 0;  // Of the size that comes before each value, if one does.
  uint8_t precision = 0;
  uint8_t scale = 0;
  uint32_t collation = 0;
  std::string name;
  std::vector<std::string> labels;  // In the column's character set.
};

// Both take the body of a TABLE_MAP event, after the table's id and the flags.
Name ReadMappedName(std::string_view body);
// Throws Code::kConflict if the columns lack names, or one has a type that is not known here.
std::vector<SentColumn> ReadMappedColumns(std::string_view body);

bool Fits(const SentColumn& sent, const ColumnType& type);

struct SentCell {
  enum class Kind : uint8_t { kAbsent, kNull, kValue, kJsonDiffs };

  Kind kind = Kind::kAbsent;
  std::string_view bytes;

  bool operator==(const SentCell& other) const = default;
};
using Image = std::vector<SentCell>;

// Reads one row, of the columns in the bitmap `present`. With `partial`, JSON may come as changes.
void ReadImage(ByteReader& in, const std::vector<SentColumn>& columns, std::string_view present,
               bool partial, Image& image);

// `sent` fits the writer's type. `before` is the same cell before an update, or null.
void AppendCell(const SentColumn& sent, Charset& charset, const SentCell& cell,
                const SentCell* before, ColumnWriter& writer);

}  // namespace tarn::source::mysql
