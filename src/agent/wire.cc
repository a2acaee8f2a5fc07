#include "agent/wire.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tarn::agent {

Message Message::Parse(std::string text) {
  const size_t end = std::min(text.find('\n'), text.size());
  Json head = json::ParseOrNull(std::string_view(text).substr(0, end));
  if (!head.is_object()) throw Error(Code::kInvalid, "the body must start with a line of JSON");
  text.erase(0, end + 1);
  return {std::move(head), std::move(text)};
}

std::string Message::Encode() const { return json::Dump(head) + '\n' + bytes; }

Json ToJson(const TableName& table) { return {{"space", table.space}, {"name", table.name}}; }

TableName ToTableName(const Json& table) {
  return {json::TextAt(table, "space"), json::TextAt(table, "name")};
}

}  // namespace tarn::agent
