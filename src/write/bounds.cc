#include "write/bounds.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::write {
namespace {

size_t PrefixBytes(std::string_view bound, const table::Type& type, size_t length) {
  if (type.kind == table::TypeKind::kBinary) return std::min(bound.size(), length);
  if (type.kind != table::TypeKind::kString) return bound.size();
  return FirstCharacters(bound, length).size();
}

// Empty for the greatest character.
std::string NextCharacter(std::string character) {
  // The last of each encoded length, and the last before the surrogates.
  if (character == "\x7F") return "\u0080";
  if (character == "\u07FF") return "\u0800";
  if (character == "\uD7FF") return "\uE000";
  if (character == "\uFFFF") return "\U00010000";
  if (character == "\U0010FFFF") return {};
  size_t i = character.size() - 1;
  while (character[i] == '\xBF') character[i--] = '\x80';
  ++character[i];
  return character;
}

std::string NextByte(char byte) {
  return byte == '\xFF' ? std::string() : std::string(1, static_cast<char>(byte + 1));
}

}  // namespace

std::string TruncateLowerBound(std::string_view bound, const table::Type& type, size_t length) {
  return std::string(bound.substr(0, PrefixBytes(bound, type, length)));
}

std::optional<std::string> TruncateUpperBound(std::string_view bound, const table::Type& type,
                                              size_t length) {
  std::string prefix = TruncateLowerBound(bound, type, length);
  if (prefix.size() == bound.size()) return prefix;
  const bool text = type.kind == table::TypeKind::kString;
  while (!prefix.empty()) {
    size_t last = prefix.size() - 1;
    while (text && last > 0 && !StartsCharacter(prefix[last])) --last;
    const std::string next = text ? NextCharacter(prefix.substr(last)) : NextByte(prefix[last]);
    prefix.resize(last);
    if (!next.empty()) return prefix + next;
  }
  return std::nullopt;
}

}  // namespace tarn::write
