#include "mirror/options.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace tarn::mirror {
namespace {

using namespace std::chrono_literals;

std::string Trim(std::string_view text) {
  const size_t start = std::min(text.find_first_not_of(' '), text.size());
  return std::string(text.substr(start, text.find_last_not_of(' ') + 1 - start));
}

bool ParseFlag(const std::string& text) {
  const std::string word = ToLower(text);
  if (word == "true" || word == "on" || word == "1") return true;
  if (word == "false" || word == "off" || word == "0") return false;
  throw Error(Code::kInvalid, "it must be true or false");
}

size_t ParseParallelism(const std::string& text) {
  constexpr size_t kMax = 256;
  size_t count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > kMax) {
    throw Error(Code::kInvalid, "it must be a whole number from 1 to {}", kMax);
  }
  return count;
}

int64_t ParseSize(const std::string& text) {
  const int64_t bytes = ParseBytes(text);
  if (bytes < 1) throw Error(Code::kInvalid, "it must be more than nothing");
  return bytes;
}

Duration ParseInterval(const std::string& text) {
  if (ToLower(text) == "auto") return Options().commit_interval;
  const Duration interval = ParseDuration(text);
  if (interval < 10ms || interval > 24h) throw Error(Code::kInvalid, "it must be from 10ms to 24h");
  return interval;
}

table::Type ParseNumericAs(const std::string& text) {
  table::Type type = table::ParsePrimitiveType(ToLower(text));
  if (type.kind != table::TypeKind::kDecimal && type.kind != table::TypeKind::kString) {
    throw Error(Code::kInvalid, "it must be decimal(p,s) or string, which keep exact values");
  }
  return type;
}

// A comma inside parentheses or quotes does not end an item.
std::map<std::string, table::Type> ParseColumnTypes(const std::string& text) {
  std::vector<std::string> items(1);
  bool in_parentheses = false;
  bool in_quotes = false;
  for (const char c : text) {
    in_quotes ^= c == '"';
    if (c == '(' || c == ')') in_parentheses = c == '(';
    if (c == ',' && !in_parentheses && !in_quotes) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  std::map<std::string, table::Type> types;
  for (const std::string& item : items) {
    if (Trim(item).empty()) continue;
    const size_t equals = item.rfind('=');
    const std::string column = Trim(item.substr(0, equals));
    if (equals == std::string::npos || std::ranges::count(column, '.') < 2) {
      throw Error(Code::kInvalid, "each item must be schema.table.column=type");
    }
    types[column] = table::ParsePrimitiveType(ToLower(Trim(item.substr(equals + 1))));
  }
  return types;
}

std::string ParsePrefix(const std::string& text) {
  if (!std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; })) {
    throw Error(Code::kInvalid, "it may hold only letters, digits and underscores");
  }
  return text;
}

int32_t ParseFormatVersion(const std::string& text) {
  if (text != "2" && text != "3") throw Error(Code::kInvalid, "it must be 2 or 3");
  return text == "2" ? 2 : 3;
}

bool ParseMaintenance(const std::string& text) {
  const std::string word = ToLower(text);
  if (word != "auto" && word != "off") throw Error(Code::kInvalid, "it must be auto or off");
  return word == "auto";
}

void RequireOnly(const std::string& text, std::string_view supported) {
  if (ToLower(text) != supported) {
    throw Error(Code::kInvalid, "this version supports only {}", supported);
  }
}

void Set(Options& options, const std::string& name, const std::string& value) {
  if (name == "commit_interval") {
    options.commit_interval = ParseInterval(value);
  } else if (name == "copy_parallelism") {
    options.copy_parallelism = ParseParallelism(value);
  } else if (name == "copy_range_size") {
    options.copy_range_bytes = ParseSize(value);
  } else if (name == "backlog_threshold") {
    options.stream.backlog_threshold_bytes = ToLower(value) == "off" ? -1 : ParseSize(value);
  } else if (name == "backlog_batch_size") {
    options.stream.backlog_batch_bytes = ParseSize(value);
  } else if (name == "metadata_columns") {
    options.metadata_columns = ParseFlag(value);
  } else if (name == "namespace_prefix") {
    options.namespace_prefix = ParsePrefix(value);
  } else if (name == "numeric_as") {
    options.types.numeric_as = ParseNumericAs(value);
  } else if (name == "numeric_rounding") {
    options.types.numeric_rounding = ParseFlag(value);
  } else if (name == "column_types") {
    options.types.column_types = ParseColumnTypes(value);
  } else if (name == "delete_mode") {
    RequireOnly(value, "hard");
  } else if (name == "format_version") {
    options.format_version = ParseFormatVersion(value);
  } else if (name == "maintenance") {
    options.maintenance = ParseMaintenance(value);
  } else if (name == "history") {
    options.history = ParseHistory(value);
  } else if (name == "catalog") {
    RequireOnly(value, "tarn");
  } else {
    throw Error(Code::kInvalid,
                "this version has no such option; it has commit_interval, copy_parallelism, "
                "copy_range_size, backlog_threshold, backlog_batch_size, metadata_columns, "
                "format_version, maintenance, history, namespace_prefix, numeric_as, "
                "numeric_rounding and column_types");
  }
}

}  // namespace

Options Options::Parse(const OptionValues& values) {
  Options options;
  for (const auto& [name, value] : values) {
    try {
      Set(options, name, value);
    } catch (const Error& error) {
      throw Error(Code::kInvalid, "option {}: {}", name, error.what());
    }
  }
  return options;
}

}  // namespace tarn::mirror
