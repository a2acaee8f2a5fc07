#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tarn {

// These two change ASCII letters only, whatever the locale.
inline std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

inline std::string ToUpper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return upper;
}

// Without the spaces at either end.
inline std::string_view Trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// False for the later bytes of a character in UTF-8.
inline bool StartsCharacter(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

size_t CountCharacters(std::string_view utf8);
// The first `count` characters, or all if there are fewer.
std::string_view FirstCharacters(std::string_view utf8, size_t count);

// Appends `utf8` in quotes, with no line break.
void AppendJsonString(std::string_view utf8, std::string& out);

}  // namespace tarn
