#include "source/mysql/json.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/base64.h"
#include "base/hex.h"
#include "source/mysql/bytes.h"
#include "source/mysql/packed_values.h"

namespace tarn::source::mysql {
namespace {

constexpr int kMaxDepth = 200;  // The server's own limit is 100.

enum Tag : uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kDouble,
  kString,
  kOpaque = 15,
};

struct Node {
  enum class Kind : uint8_t { kScalar, kArray, kObject };

  Kind kind = Kind::kScalar;
  std::string text;  // Of a scalar, as printed.
  std::string key;   // In its object.
  std::vector<Node> children;
};

[[noreturn]] void ThrowMalformed() { throw Error(Code::kCorrupt, "MySQL sent malformed JSON"); }

[[noreturn]] void ThrowMisfit() {
  throw Error(Code::kConflict, "a partial update of JSON does not fit the value before it");
}

void AppendQuoted(std::string_view text, std::string& out) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out += '"';
  for (const char c : text) {
    const bool control = static_cast<unsigned char>(c) < ' ';
    if (!control && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t at = kSpecial.find(c); at != std::string_view::npos) {
      out.append({'\\', kLetters[at]});
    } else {
      out += "\\u00" + EncodeHex({&c, 1});
    }
  }
  out += '"';
}

std::string Quoted(std::string_view text) {
  std::string quoted;
  AppendQuoted(text, quoted);
  return quoted;
}

// In lines of 76 characters, as the server prints it.
std::string Base64(std::string_view bytes) {
  constexpr size_t kLineBytes = 57;
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += kLineBytes) {
    if (at > 0) text += '\n';
    text += EncodeBase64(bytes.substr(at, kLineBytes));
  }
  return text;
}

// A value of one of SQL's own types, by that type's number in the protocol.
std::string OpaqueText(uint8_t type, std::string_view bytes) {
  ByteReader in(bytes);
  switch (type) {
    case 7:
    case 12:
      return Quoted(DateTimeText(UnpackDateTime(in.Read<int64_t>()), 6));
    case 10:
      return Quoted(DateText(UnpackDateTime(in.Read<int64_t>())));
    case 11:
      return Quoted(TimeText(UnpackTime(in.Read<int64_t>()), 6));
    case 246: {
      const int precision = in.Byte();
      const int scale = in.Byte();
      return DecimalText(in.rest(), precision, scale);
    }
    default:
      return Quoted(Format("base64:type{}:{}", type, Base64(bytes)));
  }
}

class Parser {
 public:
  // Offsets could make a few bytes stand for any number of values, so each is paid for.
  explicit Parser(std::string_view binary) : binary_(binary), budget_(binary.size()) {}

  Node Run() {
    if (binary_.empty()) return {.text = "null"};
    return Parse(binary_.front(), binary_.substr(1), 0);
  }

 private:
  std::string_view Spend(std::string_view bytes) {
    if (bytes.size() > budget_) ThrowMalformed();
    budget_ -= bytes.size();
    return bytes;
  }

  std::string_view SizedBytes(ByteReader& in) {
    uint64_t size = 0;
    for (int shift = 0;; shift += 7) {
      const uint8_t byte = in.Byte();
      if (shift > 28) ThrowMalformed();
      size |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return Spend(in.Bytes(size));
    }
  }

  std::string ScalarText(uint8_t tag, ByteReader in) {
    switch (tag) {
      case kLiteral: {
        const uint8_t literal = in.Byte();
        if (literal == 0) return "null";
        return literal == 1 ? "true" : "false";
      }
      case kInt16:
        return std::to_string(in.Read<int16_t>());
      case kUint16:
        return std::to_string(in.Read<uint16_t>());
      case kInt32:
        return std::to_string(in.Read<int32_t>());
      case kUint32:
        return std::to_string(in.Read<uint32_t>());
      case kInt64:
        return std::to_string(in.Read<int64_t>());
      case kUint64:
        return std::to_string(in.Read<uint64_t>());
      case kDouble: {
        const std::string text = DoubleText(in.Read<double>());
        return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
      }
      case kString:
        return Quoted(SizedBytes(in));
      case kOpaque: {
        const uint8_t type = in.Byte();
        return OpaqueText(type, SizedBytes(in));
      }
      default:
        ThrowMalformed();
    }
  }

  // A count and a size, where each key is, where each value is, and then those.
  Node Parse(uint8_t tag, std::string_view bytes, int depth) {
    if (tag > kLargeArray) return {.text = ScalarText(tag, ByteReader(bytes))};
    if (depth > kMaxDepth) ThrowMalformed();
    const bool object = tag <= kLargeObject;
    const size_t width = tag == kLargeObject || tag == kLargeArray ? 4 : 2;
    const auto from = [bytes](uint64_t offset) {
      ByteReader rest(bytes);
      rest.Bytes(offset);
      return rest;
    };
    ByteReader in(bytes);
    const uint64_t count = in.Unsigned(width);
    in.Unsigned(width);
    ByteReader keys(in.Bytes(object ? count * (width + 2) : 0));
    ByteReader values(Spend(in.Bytes(count * (width + 1))));
    Node node{object ? Node::Kind::kObject : Node::Kind::kArray};
    while (!values.empty()) {
      const uint8_t inner = values.Byte();
      const std::string_view entry = values.Bytes(width);
      const bool inlined = inner >= kLiteral && inner <= (width == 4 ? kUint32 : kUint16);
      Node& child = node.children.emplace_back(Parse(
          inner, inlined ? entry : from(ByteReader(entry).Unsigned(width)).rest(), depth + 1));
      if (!object) continue;
      ByteReader key = from(keys.Unsigned(width));
      child.key = Spend(key.Bytes(keys.Unsigned(2)));
    }
    return node;
  }

  const std::string_view binary_;
  size_t budget_;
};

void Print(const Node& node, std::string& out) {
  if (node.kind == Node::Kind::kScalar) {
    out += node.text;
    return;
  }
  const bool object = node.kind == Node::Kind::kObject;
  out += object ? '{' : '[';
  for (const Node& child : node.children) {
    if (&child != node.children.data()) out += ", ";
    if (object) AppendQuoted(child.key, out);
    if (object) out += ": ";
    Print(child, out);
  }
  out += object ? '}' : ']';
}

struct Step {
  bool is_key = false;
  std::string key;
  int64_t index = 0;
  bool from_end = false;
};

// Such as .a, ."b c", [1] or [last-2].
Step TakeStep(std::string_view& path) {
  Step step{.is_key = path.starts_with('.')};
  size_t end = std::min(path.find_first_of(".[", 1), path.size());
  if (path.starts_with(".\"")) {
    for (end = 2; end < path.size() && path[end] != '"'; ++end) end += path[end] == '\\' ? 1 : 0;
    const auto key = nlohmann::json::parse(path.substr(1, end++), nullptr, false);
    if (!key.is_string()) ThrowMisfit();
    step.key = key;
  } else if (step.is_key) {
    step.key = path.substr(1, end - 1);
  } else {
    std::string_view inside = path.substr(1, end - 1);
    step.from_end = inside.starts_with("last");
    if (step.from_end) inside.remove_prefix(inside.starts_with("last-") ? 5 : 4);
    const char* rest = std::from_chars(inside.begin(), inside.end(), step.index).ptr;
    if (std::string_view(rest, inside.end()) != "]" || step.index < 0) ThrowMisfit();
  }
  path.remove_prefix(std::min(end, path.size()));
  return step;
}

// Where the step's child is or would go, and whether it is there. Shorter keys come first.
std::pair<size_t, bool> Locate(const Node& node, const Step& step) {
  if (node.kind != (step.is_key ? Node::Kind::kObject : Node::Kind::kArray)) ThrowMisfit();
  const int64_t count = std::ssize(node.children);
  if (!step.is_key) {
    const int64_t index = step.from_end ? count - 1 - step.index : step.index;
    return {std::clamp<int64_t>(index, 0, count), index >= 0 && index < count};
  }
  const auto place = std::ranges::find_if(node.children, [&](const Node& child) {
    return child.key.size() != step.key.size() ? child.key.size() > step.key.size()
                                               : child.key >= step.key;
  });
  return {place - node.children.begin(), place != node.children.end() && place->key == step.key};
}

void ApplyDiff(ByteReader& in, Node& root) {
  enum : uint8_t { kReplace, kInsert, kRemove };
  const uint8_t operation = in.Byte();
  std::string_view path = in.PackedBytes();
  if (operation > kRemove || !path.starts_with('$')) ThrowMalformed();
  Node value = operation == kRemove ? Node() : Parser(in.PackedBytes()).Run();
  Node* node = &root;
  int depth = 0;
  for (path.remove_prefix(1); !path.empty();) {
    const Step step = TakeStep(path);
    if (++depth > kMaxDepth) ThrowMalformed();
    const bool acts = path.empty() && operation != kReplace;
    // Any value is the only element of itself.
    if (!acts && !step.is_key && step.index == 0 && node->kind != Node::Kind::kArray) continue;
    const auto [place, found] = Locate(*node, step);
    const auto at = node->children.begin() + static_cast<int64_t>(place);
    if (acts && operation == kInsert && !(found && step.is_key)) {
      value.key = step.key;
      node->children.insert(at, std::move(value));
      return;
    }
    if (!found) ThrowMisfit();
    if (acts && operation == kRemove) {
      node->children.erase(at);
      return;
    }
    node = &*at;
  }
  value.key = node->key;
  *node = std::move(value);
}

}  // namespace

std::string JsonText(std::string_view binary, std::string_view diffs) {
  Node root = Parser(binary).Run();
  for (ByteReader in(diffs); !in.empty();) ApplyDiff(in, root);
  std::string text;
  Print(root, text);
  return text;
}

}  // namespace tarn::source::mysql
