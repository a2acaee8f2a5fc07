#include "sql/text.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "dialect/tokenizer.h"

namespace tarn::sql {

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) joined.append(i == 0 ? "" : separator).append(parts[i]);
  return joined;
}

std::string FullName(const iceberg::TableName& name) {
  return Format("tarn.{}.{}", dialect::Quote(name.space, '`'), dialect::Quote(name.name, '`'));
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool ParseFlag(std::string_view what, std::string_view text) {
  const std::string lower = ToLower(text);
  if (lower == "true" || lower == "1") return true;
  if (lower == "false" || lower == "0") return false;
  throw Error(Code::kInvalid, "{} must be true, false, 1 or 0", what);
}

}  // namespace tarn::sql
