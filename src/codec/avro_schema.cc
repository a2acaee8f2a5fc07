#include "codec/avro_schema.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/lru_cache.h"

namespace tarn::codec {
namespace {

using Json = nlohmann::json;
using Kind = AvroType::Kind;

constexpr size_t kMaxKeptSchemaBytes = size_t{1} << 20;
constexpr size_t kParsedRatio = 8;  // About how much larger a schema is than its text.

constexpr std::array<std::pair<std::string_view, Kind>, 8> kPrimitives = {{
    {"null", Kind::kNull},
    {"boolean", Kind::kBoolean},
    {"int", Kind::kInt},
    {"long", Kind::kLong},
    {"float", Kind::kFloat},
    {"double", Kind::kDouble},
    {"bytes", Kind::kBytes},
    {"string", Kind::kString},
}};

// A type, with the size that it would have if no part of it were shared.
struct Parsed {
  std::shared_ptr<AvroType> type;
  size_t types = 1;
  size_t depth = 1;
};

Parsed NewType(Kind kind) { return {.type = std::make_shared<AvroType>(AvroType{.kind = kind})}; }

[[noreturn]] void ThrowTooLarge() {
  throw Error(Code::kCorrupt, "the Avro schema has over {} types, or is nested over {} deep",
              kMaxAvroTypes, kMaxAvroDepth);
}

void Adopt(Parsed& parent, const Parsed& child, AvroField field = {}) {
  parent.types += child.types;
  parent.depth = std::max(parent.depth, child.depth + 1);
  if (parent.types > kMaxAvroTypes || parent.depth > kMaxAvroDepth) ThrowTooLarge();
  field.type = child.type;
  parent.type->children.push_back(std::move(field));
}

std::string FullName(const std::string& name, const std::string& space) {
  return space.empty() || name.find('.') != std::string::npos ? name : space + "." + name;
}

// Negative if it is none.
int64_t Integer(const Json& json) { return json.is_number_integer() ? json.get<int64_t>() : -1; }

void Annotate(const Json& json, AvroType& type) {
  const auto logical = json.find("logicalType");
  if (logical == json.end() || !logical->is_string()) return;
  type.logical_type = logical->get<std::string>();
  if (json.contains("precision")) type.precision = Integer(json["precision"]);
  if (json.contains("scale")) type.scale = Integer(json["scale"]);
}

class Parser {
 public:
  Parsed Parse(const Json& json, const std::string& space, size_t depth) {
    if (depth > kMaxAvroDepth) ThrowTooLarge();
    if (json.is_string()) return Find(json.get<std::string>(), space);
    if (json.is_array()) {
      Parsed result = NewType(Kind::kUnion);
      for (const Json& branch : json) Adopt(result, Parse(branch, space, depth + 1));
      return result;
    }
    const Json& type = json.at("type");
    if (type == "array" || type == "map") {
      const bool array = type == "array";
      Parsed result = NewType(array ? Kind::kArray : Kind::kMap);
      Adopt(result, Parse(json.at(array ? "items" : "values"), space, depth + 1));
      Annotate(json, *result.type);
      return result;
    }
    if (type == "record" || type == "fixed" || type == "enum") return Define(json, space, depth);
    Parsed result = Parse(type, space, depth + 1);
    // A named type is shared, and keeps what its definition said.
    if (result.type->kind < Kind::kFixed) Annotate(json, *result.type);
    return result;
  }

 private:
  Parsed Find(const std::string& name, const std::string& space) const {
    for (const auto& [primitive, kind] : kPrimitives) {
      if (name == primitive) return NewType(kind);
    }
    auto found = named_.find(FullName(name, space));
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) {
      throw Error(Code::kCorrupt, "the Avro type \"{}\" is unknown or contains itself", name);
    }
    return found->second;
  }

  Parsed Define(const Json& json, const std::string& outer_space, size_t depth) {
    const auto space = json.find("namespace");
    const std::string name = FullName(
        json.at("name").get<std::string>(),
        space != json.end() && space->is_string() ? space->get<std::string>() : outer_space);
    Parsed result = NewType(Kind::kEnum);
    if (json.at("type") == "fixed") {
      *result.type = {.kind = Kind::kFixed, .size = static_cast<size_t>(Integer(json.at("size")))};
      Annotate(json, *result.type);
    } else if (json.at("type") == "record") {
      const size_t dot = name.rfind('.');
      result = ParseRecord(json, name.substr(0, dot == std::string::npos ? 0 : dot), depth);
    } else {
      result.type->symbols = json.value("symbols", std::vector<std::string>());
    }
    named_[name] = result;
    return result;
  }

  Parsed ParseRecord(const Json& json, const std::string& space, size_t depth) {
    Parsed result = NewType(Kind::kRecord);
    for (const Json& member : json.at("fields")) {
      AvroField field{.name = member.at("name").get<std::string>()};
      if (const auto id = member.find("field-id"); id != member.end() && id->is_number_integer()) {
        field.id = id->get<int32_t>();
      }
      Adopt(result, Parse(member.at("type"), space, depth + 1), std::move(field));
    }
    return result;
  }

  std::map<std::string, Parsed> named_;
};

// Removes the first character of `text`.
uint32_t TakeCodePoint(std::string_view& text) {
  const auto first = static_cast<uint8_t>(text.front());
  const auto ones = static_cast<size_t>(std::countl_one(first));
  const size_t length = ones >= 2 && ones <= std::min<size_t>(4, text.size()) ? ones : 1;
  uint32_t code = length == 1 ? first : first & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) code = (code << 6) | (static_cast<uint8_t>(text[i]) & 0x3F);
  text.remove_prefix(length);
  return code;
}

}  // namespace

std::shared_ptr<const AvroType> ParseAvroSchema(std::string_view json) {
  // A table's manifests share a schema, and parsing it costs more than reading a small one.
  static LruCache parsed(kMaxKeptSchemaBytes);
  std::string key(json);
  if (auto type = parsed.Find<AvroType>(key)) return type;
  try {
    std::shared_ptr<const AvroType> type = Parser().Parse(Json::parse(json), "", 0).type;
    parsed.Put(std::move(key), type, json.size() * kParsedRatio);
    return type;
  } catch (const Json::exception& error) {
    throw Error(Code::kCorrupt, "the Avro schema is malformed ({})", error.what());
  }
}

std::string ToAvroName(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    const uint32_t c = TakeCodePoint(name);
    const bool digit = c >= '0' && c <= '9';
    if (digit && result.empty()) result += '_';
    if (digit || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      result += static_cast<char>(c);
    } else {
      result += Format("_x{:X}", c);
    }
  }
  return result.empty() ? "_" : result;
}

}  // namespace tarn::codec
