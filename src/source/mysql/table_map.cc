#include "source/mysql/table_map.h"

#include <algorithm>

#include "source/mysql/json.h"

namespace tarn::source::mysql {
namespace {

enum Type : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kYear = 13,
  kVarChar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDateTime = 18,
  kTime = 19,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kChar = 254,
  kGeometry = 255,
};

constexpr uint32_t kBinaryCollation = 63;

size_t FractionBytes(const SentColumn& column) { return (column.scale + 1) / 2; }

// An enum and a set pass for CHAR, and a CHAR's size borrows two bits of its type.
void ReadCharMetadata(ByteReader& in, SentColumn& column) {
  const uint8_t type = in.Byte();
  column.type = type | 0x30;
  column.size = in.Byte() | (((type & 0x30U) ^ 0x30U) << 4);
  if (column.type != kEnum && column.type != kSet) {
    column.type = kChar;
    column.size_bytes = column.size > 255 ? 2 : 1;
  }
}

void ReadMetadata(ByteReader& in, SentColumn& column) {
  switch (column.type) {
    case kTiny:
    case kYear:
      column.size = 1;
      return;
    case kShort:
      column.size = 2;
      return;
    case kInt24:
    case kDate:
      column.size = 3;
      return;
    case kLong:
      column.size = 4;
      return;
    case kLongLong:
      column.size = 8;
      return;
    case kFloat:
    case kDouble:
      column.size = in.Byte();
      return;
    case kTime:
    case kTimestamp:
    case kDateTime:
      column.scale = std::min<uint8_t>(in.Byte(), 6);
      column.size =
          FractionBytes(column) + (column.type == kTime ? 3 : 4 + column.type - kTimestamp);
      return;
    case kBit:
      column.size = in.Byte() > 0 ? 1 : 0;
      column.size += in.Byte();
      return;
    case kDecimal:
      column.precision = in.Byte();
      column.scale = in.Byte();
      column.size = DecimalBytes(column.precision, column.scale);
      return;
    case kVarChar:
      column.size = in.Read<uint16_t>();
      column.size_bytes = column.size > 255 ? 2 : 1;
      return;
    case kBlob:
    case kJson:
    case kGeometry:
    case kVector:
      column.size_bytes = in.Byte();
      return;
    case kChar:
      return ReadCharMetadata(in, column);
    default:
      throw Error(Code::kConflict, "the log shows a column of the unknown type {}", column.type);
  }
}

using Selected = std::vector<SentColumn*>;

Selected Select(std::vector<SentColumn>& columns, std::initializer_list<uint8_t> types) {
  Selected selected;
  for (SentColumn& column : columns) {
    if (std::ranges::count(types, column.type) > 0) selected.push_back(&column);
  }
  return selected;
}

// Either one for each column, or the usual one and then each exception after its index.
void ReadCollations(ByteReader in, bool each, const Selected& columns) {
  const uint64_t usual = each ? 0 : in.Packed();
  for (SentColumn* column : columns) column->collation = each ? in.Packed() : usual;
  while (!each && !in.empty()) {
    const uint64_t index = in.Packed();
    if (index >= columns.size()) throw Error(Code::kCorrupt, "MySQL sent a malformed table map");
    columns[index]->collation = in.Packed();
  }
}

void ReadLabels(ByteReader in, const Selected& columns) {
  for (SentColumn* column : columns) {
    for (uint64_t count = in.Packed(); count > 0; --count)
      column->labels.emplace_back(in.PackedBytes());
  }
}

void ReadOptionalField(uint8_t field, ByteReader in, std::vector<SentColumn>& columns) {
  if (field == 2 || field == 3) {
    ReadCollations(in, field == 3, Select(columns, {kChar, kVarChar, kBlob, kVector}));
  } else if (field == 10 || field == 11) {
    ReadCollations(in, field == 11, Select(columns, {kEnum, kSet}));
  } else if (field == 5 || field == 6) {
    ReadLabels(in, Select(columns, {field == 5 ? kSet : kEnum}));
  } else if (field == 4) {
    for (SentColumn& column : columns) column.name = in.PackedBytes();
  }
}

Name ReadName(ByteReader& in) {
  Name name;
  for (std::string* part : {&name.schema, &name.table}) {
    *part = in.PackedBytes();
    in.Byte();
  }
  return name;
}

// Both kinds of time are one big-endian number, with the fraction last and the top bit flipped.
int64_t Widen(const SentColumn& sent, std::string_view bytes) {
  const size_t fraction_bits = 8 * FractionBytes(sent);
  const uint64_t top = uint64_t{1} << ((8 * bytes.size()) - 1);
  const uint64_t biased = ByteReader(bytes).BigEndian(bytes.size());
  const uint64_t size = biased >= top ? biased - top : top - biased;
  uint64_t micros = size & ((uint64_t{1} << fraction_bits) - 1);
  for (size_t i = FractionBytes(sent); i < 3; ++i) micros *= 100;
  const uint64_t packed = ((size >> fraction_bits) << 24) + micros;
  return static_cast<int64_t>(biased >= top ? packed : 0 - packed);
}

void AppendTimestamp(const SentColumn& sent, ByteReader in, ColumnWriter& writer) {
  const auto seconds = static_cast<int64_t>(in.BigEndian(4));
  auto micros = static_cast<uint32_t>(in.BigEndian(FractionBytes(sent)));
  for (size_t i = FractionBytes(sent); i < 3; ++i) micros *= 100;
  writer.Timestamp(seconds, micros);
}

void AppendLabels(const SentColumn& sent, Charset& charset, uint64_t value, ColumnWriter& writer) {
  if (sent.type == kEnum) {
    if (value > sent.labels.size()) throw Error(Code::kConflict, "an enum's value has no label");
    return writer.Text(value == 0 ? "" : sent.labels[value - 1], charset);
  }
  std::string text;
  std::string scratch;
  bool lossy = false;
  for (size_t i = 0; i < sent.labels.size() && value != 0; ++i, value >>= 1) {
    if ((value & 1) == 0) continue;
    if (!text.empty()) text += ',';
    text += charset.ToUtf8(sent.labels[i], scratch, lossy);
  }
  writer.Text(text, Utf8());
}

table::Int128 ReadInteger(std::string_view bytes, bool is_unsigned) {
  const uint64_t value = ByteReader(bytes).Unsigned(bytes.size());
  const size_t unused = 64 - (8 * bytes.size());
  if (is_unsigned) return value;
  return static_cast<int64_t>(value << unused) >> unused;
}

}  // namespace

Name ReadMappedName(std::string_view body) {
  ByteReader in(body);
  return ReadName(in);
}

std::vector<SentColumn> ReadMappedColumns(std::string_view body) {
  ByteReader in(body);
  ReadName(in);
  const std::string_view types = in.PackedBytes();
  ByteReader metadata(in.PackedBytes());
  std::vector<SentColumn> columns;
  for (const uint8_t type : types) ReadMetadata(metadata, columns.emplace_back(SentColumn{type}));
  in.Bytes((columns.size() + 7) / 8);  // Which may be NULL.
  while (!in.empty()) {
    const uint8_t field = in.Byte();
    ReadOptionalField(field, ByteReader(in.PackedBytes()), columns);
  }
  if (columns.empty() || columns.front().name.empty()) {
    throw Error(Code::kConflict, "a change was logged without binlog_row_metadata = FULL");
  }
  return columns;
}

bool Fits(const SentColumn& sent, const ColumnType& type) {
  const bool binary = sent.collation == kBinaryCollation;
  const auto is = [&](Family family) { return type.family == family; };
  switch (sent.type) {
    case kYear:
      return is(Family::kYear);
    case kBit:
      return is(Family::kBit) && sent.size == (type.size + 7) / 8;
    case kDecimal:
      return is(Family::kDecimal) && sent.precision == type.size && sent.scale == type.scale;
    case kFloat:
      return is(Family::kFloat);
    case kDouble:
      return is(Family::kDouble);
    case kDate:
      return is(Family::kDate);
    case kTime:
      return is(Family::kTime) && sent.scale == type.scale;
    case kTimestamp:
      return is(Family::kTimestamp) && sent.scale == type.scale;
    case kDateTime:
      return is(Family::kDateTime) && sent.scale == type.scale;
    case kChar:
      return binary ? is(Family::kBinary) && sent.size == type.size : is(Family::kChar);
    case kVarChar:
      return is(binary ? Family::kVarBinary : Family::kVarChar);
    case kBlob:
      return is(binary ? Family::kBlob : Family::kText);
    case kEnum:
      return is(Family::kEnum);
    case kSet:
      return is(Family::kSet);
    case kJson:
      return is(Family::kJson);
    case kGeometry:
      return is(Family::kGeometry);
    case kVector:
      return is(Family::kVector);
    default:
      return is(Family::kInteger) && sent.size == type.size;
  }
}

void ReadImage(ByteReader& in, const std::vector<SentColumn>& columns, std::string_view present,
               bool partial, Image& image) {
  std::string_view diffed;  // A bit for each JSON column.
  if (partial && (in.Packed() & 1) != 0) {
    diffed = in.Bytes((std::ranges::count(columns, kJson, &SentColumn::type) + 7) / 8);
  }
  size_t count = 0;
  for (size_t i = 0; i < columns.size(); ++i) count += HasBit(present, i) ? 1 : 0;
  if (count == 0) throw Error(Code::kConflict, "a change was logged with none of its columns");
  const std::string_view nulls = in.Bytes((count + 7) / 8);
  image.assign(columns.size(), {});
  for (size_t i = 0, sent = 0, json = 0; i < columns.size(); ++i) {
    const SentColumn& column = columns[i];
    const bool diffs = column.type == kJson && !diffed.empty() && HasBit(diffed, json++);
    if (!HasBit(present, i)) continue;
    if (HasBit(nulls, sent++)) {
      image[i].kind = SentCell::Kind::kNull;
    } else {
      image[i] = {diffs ? SentCell::Kind::kJsonDiffs : SentCell::Kind::kValue,
                  in.Bytes(column.size_bytes > 0 ? in.Unsigned(column.size_bytes) : column.size)};
    }
  }
}

void AppendCell(const SentColumn& sent, Charset& charset, const SentCell& cell,
                const SentCell* before, ColumnWriter& writer) {
  if (cell.kind == SentCell::Kind::kNull) return writer.Null();
  if (cell.kind == SentCell::Kind::kAbsent ||
      (cell.kind == SentCell::Kind::kJsonDiffs &&
       (before == nullptr || before->kind != SentCell::Kind::kValue))) {
    throw Error(Code::kConflict, "a session changed it without binlog_row_image = FULL");
  }
  const std::string_view bytes = cell.bytes;
  ByteReader in(bytes);
  switch (sent.type) {
    case kChar:
      if (writer.type().is_text()) return writer.Text(bytes, charset);
      // The log leaves the padding out.
      return writer.Bytes(
          std::string(bytes).append(sent.size - std::min<size_t>(bytes.size(), sent.size), '\0'));
    case kVarChar:
    case kBlob:
      return writer.type().is_text() ? writer.Text(bytes, charset) : writer.Bytes(bytes);
    case kGeometry:
    case kVector:
      return writer.Bytes(bytes);
    case kYear: {
      const int year = in.Byte();
      return writer.Integer(year == 0 ? 0 : 1900 + year);
    }
    case kBit:
      return writer.Integer(in.BigEndian(bytes.size()));
    case kDecimal:
      return writer.PackedDecimal(bytes);
    case kFloat:
      return writer.Real(in.Read<float>());
    case kDouble:
      return writer.Real(in.Read<double>());
    case kDate: {
      const auto date = static_cast<uint32_t>(in.Unsigned(3));
      return writer.DateTime({.year = date >> 9, .month = (date >> 5) & 15, .day = date & 31});
    }
    case kTime:
      return writer.Text(TimeText(UnpackTime(Widen(sent, bytes)), sent.scale), Utf8());
    case kDateTime:
      return writer.DateTime(UnpackDateTime(Widen(sent, bytes)));
    case kTimestamp:
      return AppendTimestamp(sent, in, writer);
    case kEnum:
    case kSet:
      return AppendLabels(sent, charset, in.Unsigned(bytes.size()), writer);
    case kJson:
      return writer.Text(
          cell.kind == SentCell::Kind::kValue ? JsonText(bytes) : JsonText(before->bytes, bytes),
          Utf8());
    default:
      return writer.Integer(ReadInteger(bytes, writer.type().is_unsigned));
  }
}

}  // namespace tarn::source::mysql
