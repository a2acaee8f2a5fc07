#include "iceberg/json_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::iceberg {
namespace {

using Json = nlohmann::json;
using Names = std::initializer_list<std::string_view>;
using Reader = std::function<void(Json&, const TakeItems&)>;
namespace dom = simdjson::dom;

void CheckDepth(const Json& json, int depth) {
  if (!json.is_structured()) return;
  if (depth >= kMaxJsonDepth) {
    throw Error(Code::kCorrupt, "JSON is nested over {} levels deep", kMaxJsonDepth);
  }
  for (const Json& child : json) CheckDepth(child, depth + 1);
}

// The tree that Json::parse() would give: of two members with one name, the last counts.
Json ToTree(dom::element value) {
  switch (value.type()) {
    case dom::element_type::OBJECT: {
      Json::object_t members;
      for (const auto [name, member] : dom::object(value)) {
        members.insert_or_assign(std::string(name), ToTree(member));
      }
      return members;
    }
    case dom::element_type::ARRAY: {
      Json::array_t items;
      for (const dom::element item : dom::array(value)) items.push_back(ToTree(item));
      return items;
    }
    case dom::element_type::STRING:
      return std::string(std::string_view(value));
    case dom::element_type::INT64:
    case dom::element_type::UINT64:
      return value.is_uint64() ? Json(uint64_t(value)) : Json(int64_t(value));
    case dom::element_type::DOUBLE:
      return double(value);
    case dom::element_type::BOOL:
      return bool(value);
    default:
      return nullptr;
  }
}

// False, with nothing read, unless `text` is an object that simdjson takes.
bool ReadQuickly(std::string_view text, Names long_arrays, const Reader& read) {
  dom::parser parser;
  dom::object root;
  if (parser.allocate(text.size(), kMaxJsonDepth) != simdjson::SUCCESS ||
      parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    return false;
  }
  Json tree = Json::object();
  std::map<std::string_view, dom::array> arrays;
  for (const auto [name, member] : root) {
    if (std::ranges::count(long_arrays, name) == 0) {
      tree[name] = ToTree(member);
    } else if (member.get(arrays[name]) != simdjson::SUCCESS) {
      return false;
    }
  }
  read(tree, [&](std::string_view name, const JsonVisitor& visit) {
    const auto array = arrays.extract(name);
    if (!array) return;
    for (const dom::element value : array.mapped()) {
      Json item = ToTree(value);
      visit(item);
    }
  });
  return true;
}

// This also takes a byte order mark and integers past 64 bits, and says where a fault is.
void ReadSlowly(std::string_view text, Names long_arrays, const Reader& read) {
  Json tree = Json::parse(text);
  CheckDepth(tree, 0);
  std::map<std::string_view, Json> arrays;
  for (const std::string_view name : long_arrays) {
    const auto found = tree.find(name);
    if (found == tree.end()) continue;
    arrays[name] = std::move(*found);
    tree.erase(found);
  }
  read(tree, [&](std::string_view name, const JsonVisitor& visit) {
    if (const auto array = arrays.extract(name)) std::ranges::for_each(array.mapped(), visit);
  });
}

}  // namespace

void ReadJson(std::string_view text, Names long_arrays, const Reader& read) {
  try {
    if (!ReadQuickly(text, long_arrays, read)) ReadSlowly(text, long_arrays, read);
  } catch (const Json::parse_error& error) {
    // Its text quotes the input, which may be any file.
    throw Error(Code::kCorrupt, "malformed JSON at byte {}", error.byte);
  } catch (const Json::exception& error) {
    throw Error(Code::kCorrupt, "unexpected JSON ({})", error.what());
  }
}

void ReadJson(std::string_view text, const JsonVisitor& read) {
  ReadJson(text, {}, [&](Json& tree, const TakeItems& /*items*/) { read(tree); });
}

}  // namespace tarn::iceberg
