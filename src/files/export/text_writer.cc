#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"
#include "files/export/writer.h"
#include "files/text/times.h"
#include "table/arrow_schema.h"

namespace tarn::files {
namespace {

using Kind = table::TypeKind;

constexpr size_t kFlushBytes = 1 << 20;

// ClickHouse's spellings. kLiteral is that of values inside a list, map or struct of CSV or TSV.
enum class Style : uint8_t { kCsv, kTsv, kJson, kLiteral };

template <typename T>
T ValueAt(const arrow::Array& values, int64_t row) {
  return values.data()->GetValues<T>(1)[row];
}

template <typename T>
void AppendNumber(T value, std::string& out, size_t width = 0) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  const auto length = static_cast<size_t>(end - digits.data());
  if (length < width) out.append(width - length, '0');
  out.append(digits.data(), length);
}

void AppendDate(int64_t days, std::string& out) {
  if (days < -719'528 || days > 2'932'896)
    throw Error(Code::kInvalid, "a date lies outside the years 0 to 9999");
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(days))};
  AppendNumber(static_cast<int>(day.year()), out, 4);
  AppendNumber(static_cast<unsigned>(day.month()), out += '-', 2);
  AppendNumber(static_cast<unsigned>(day.day()), out += '-', 2);
}

void AppendTime(int64_t micros, std::string& out) {
  const int64_t seconds = micros / 1'000'000;
  AppendNumber(seconds / 3600, out, 2);
  AppendNumber(seconds / 60 % 60, out += ':', 2);
  AppendNumber(seconds % 60, out += ':', 2);
  if (micros % 1'000'000 != 0) AppendNumber(micros % 1'000'000, out += '.', 6);
}

// Of a value that goes in quotes.
std::string TextOf(const arrow::Array& values, int64_t row, Kind kind) {
  std::string text;
  if (kind == Kind::kDate) {
    AppendDate(ValueAt<int32_t>(values, row), text);
  } else if (kind == Kind::kTime) {
    AppendTime(ValueAt<int64_t>(values, row), text);
  } else if (kind == Kind::kTimestamp || kind == Kind::kTimestampTz) {
    const auto micros = ValueAt<int64_t>(values, row);
    const int64_t days =
        std::chrono::floor<std::chrono::days>(std::chrono::microseconds(micros)).count();
    AppendDate(days, text);
    AppendTime(micros - (days * kMicrosPerDay), text += ' ');
    if (kind == Kind::kTimestampTz) text += 'Z';
  } else if (kind == Kind::kUuid) {
    text = UuidText(table::ValueBytes(values, row));
  } else if (text = table::ValueBytes(values, row); !table::IsUtf8(text)) {
    throw Error(Code::kInvalid,
                "a binary value is not text; write it with hex() or base64(), or as Parquet");
  }
  return text;
}

void AppendText(std::string_view text, Style style, std::string& out) {
  using namespace std::string_view_literals;
  if (style == Style::kJson) return AppendJsonString(text, out);
  const std::string_view special = style == Style::kCsv ? "\"" : "\\'\t\n\r\b\f\0"sv;
  const std::string_view quote = style == Style::kCsv ? "\"" : style == Style::kLiteral ? "'" : "";
  out += quote;
  for (size_t at = text.find_first_of(special); at != std::string_view::npos;
       at = text.find_first_of(special)) {
    out += text.substr(0, at);
    out += style == Style::kCsv ? '"' : '\\';
    out += style == Style::kCsv ? '"' : "\\'tnrbf0"[special.find(text[at])];
    text.remove_prefix(at + 1);
  }
  (out += text) += quote;
}

void AppendValue(const arrow::Array& values, int64_t row, const table::Type& type, Style style,
                 std::string& out);

void AppendNested(const arrow::Array& values, int64_t row, const table::Type& type, Style style,
                  std::string& out) {
  const bool json = style == Style::kJson;
  if (type.kind == Kind::kStruct) {
    out += json ? '{' : '(';
    for (size_t i = 0; i < type.children.size(); ++i) {
      if (i > 0) out += ',';
      if (json) {
        AppendJsonString(type.children[i].name, out);
        out += ':';
      }
      const auto& members = static_cast<const arrow::StructArray&>(values);
      AppendValue(*members.field(static_cast<int>(i)), row, type.children[i].type, style, out);
    }
    out += json ? '}' : ')';
    return;
  }
  const auto& lists = static_cast<const arrow::ListArray&>(values);
  const auto* maps = dynamic_cast<const arrow::MapArray*>(&values);
  out += maps != nullptr ? '{' : '[';
  for (int64_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
    if (i > lists.value_offset(row)) out += ',';
    if (maps != nullptr) {
      std::string key;
      AppendValue(*maps->keys(), i, type.children[0].type, style, key);
      if (json && !key.starts_with('"')) {
        AppendJsonString(key, out);
      } else {
        out += key;
      }
      out += ':';
    }
    AppendValue(maps != nullptr ? *maps->items() : *lists.values(), i, type.children.back().type,
                style, out);
  }
  out += maps != nullptr ? '}' : ']';
}

template <typename T>
void AppendFloating(T value, Style style, std::string& out) {
  if (std::isfinite(value)) return AppendNumber(value, out);
  const std::string_view word = std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  if (style == Style::kJson) return AppendJsonString(word, out);
  out += word;
}

void AppendValue(const arrow::Array& values, int64_t row, const table::Type& type, Style style,
                 std::string& out) {
  if (values.IsNull(row)) {
    out += style == Style::kJson ? "null" : "NULL";
    return;
  }
  switch (type.kind) {
    case Kind::kBoolean:
      out += static_cast<const arrow::BooleanArray&>(values).Value(row) ? "true" : "false";
      return;
    case Kind::kInt:
      return AppendNumber(ValueAt<int32_t>(values, row), out);
    case Kind::kLong:
      return AppendNumber(ValueAt<int64_t>(values, row), out);
    case Kind::kFloat:
      return AppendFloating(ValueAt<float>(values, row), style, out);
    case Kind::kDouble:
      return AppendFloating(ValueAt<double>(values, row), style, out);
    case Kind::kDecimal:
      out += static_cast<const arrow::Decimal128Array&>(values).FormatValue(row);
      return;
    case Kind::kString:
      return AppendText(table::ValueBytes(values, row), style, out);
    default:
      break;
  }
  if (!type.nested()) return AppendText(TextOf(values, row, type.kind), style, out);
  if (style != Style::kCsv)
    return AppendNested(values, row, type, style == Style::kTsv ? Style::kLiteral : style, out);
  std::string literal;
  AppendNested(values, row, type, Style::kLiteral, literal);
  AppendText(literal, style, out);
}

class TextWriter final : public Writer {
 public:
  explicit TextWriter(Output output) : output_(std::move(output)) {
    const Options& options = output_.options;
    if (options.header_rows > 1) {
      throw Error(Code::kUnsupported,
                  "Tarn writes no row of types; use CSVWithNames or TSVWithNames");
    }
    style_ = options.format == FileFormat::kCsv   ? Style::kCsv
             : options.format == FileFormat::kTsv ? Style::kTsv
                                                  : Style::kJson;
    const char delimiter = style_ == Style::kTsv                             ? '\t'
                           : style_ == Style::kCsv && options.delimiter != 0 ? options.delimiter
                                                                             : ',';
    for (const table::Field& field : output_.schema.fields) {
      std::string& lead = leads_.emplace_back(leads_.empty() ? 0 : 1, delimiter);
      if (options.header_rows > 0) AppendText(field.name, style_, buffer_ += lead);
      if (style_ != Style::kJson) continue;
      if (lead.empty()) lead = "{";
      AppendJsonString(field.name, lead);
      lead += ':';
    }
    if (options.header_rows > 0) buffer_ += '\n';
  }

  void Write(const arrow::RecordBatch& rows) override {
    const arrow::ArrayVector& columns = rows.columns();
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      for (size_t i = 0; i < columns.size(); ++i) AppendCell(*columns[i], row, i);
      buffer_ += style_ == Style::kJson ? "}\n" : "\n";
      if (buffer_.size() >= kFlushBytes) Flush();
    }
  }

  void Finish() override {
    Flush();
    output_.upload->Finish();
  }

 private:
  void AppendCell(const arrow::Array& values, int64_t row, size_t column) {
    const table::Field& field = output_.schema.fields[column];
    buffer_ += leads_[column];
    if (style_ != Style::kJson && values.IsNull(row)) {
      buffer_ += output_.options.null_text;
      return;
    }
    try {
      AppendValue(values, row, field.type, style_, buffer_);
    } catch (const Error& error) {
      throw Error(error.code(), "cannot write {}: in the column {}, {}", output_.url, field.name,
                  error.what());
    }
  }

  void Flush() {
    output_.upload->Write(buffer_);
    buffer_.clear();
  }

  Output output_;
  Style style_ = Style::kCsv;
  std::vector<std::string> leads_;  // What comes before each cell.
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Writer> MakeTextWriter(Output output) {
  return std::make_unique<TextWriter>(std::move(output));
}

}  // namespace tarn::files
