#include "iceberg/json_text.h"

#include "base/error.h"
#include "base/text.h"
#include "table/literal.h"

namespace tarn::iceberg {
namespace {

void AppendString(std::string& json, std::string_view text) {
  if (!table::IsUtf8(text)) {
    throw Error(Code::kInvalid, "table metadata holds only UTF-8, which \"{}\" is not", text);
  }
  AppendJsonString(text, json);
}

}  // namespace

std::string JsonString(std::string_view text) {
  std::string json;
  AppendString(json, text);
  return json;
}

JsonObject& JsonObject::Json(std::string_view key, std::string_view json) {
  // Most objects then never grow, and a large value is not moved for the few bytes after it.
  constexpr size_t kSpareBytes = 900;
  const size_t needed = text_.size() + key.size() + json.size();
  if (needed + 1 >= text_.capacity() || text_.size() == 1) text_.reserve(needed + kSpareBytes);
  if (text_.size() > 1) text_ += ',';
  AppendString(text_, key);
  text_ += ':';
  text_ += json;
  return *this;
}

JsonObject& JsonObject::Text(std::string_view key, std::string_view text) {
  Json(key, "");
  AppendString(text_, text);
  return *this;
}

JsonObject& JsonObject::Members(const std::map<std::string, std::string>& json_by_key) {
  for (const auto& [key, json] : json_by_key) Json(key, json);
  return *this;
}

}  // namespace tarn::iceberg
