#include "base/text.h"

#include <algorithm>

#include "base/error.h"

namespace tarn {

size_t CountCharacters(std::string_view utf8) {
  return static_cast<size_t>(std::ranges::count_if(utf8, StartsCharacter));
}

std::string_view FirstCharacters(std::string_view utf8, size_t count) {
  for (size_t end = 0; end < utf8.size(); ++end) {
    if (StartsCharacter(utf8[end]) && count-- == 0) return utf8.substr(0, end);
  }
  return utf8;
}

void AppendJsonString(std::string_view utf8, std::string& out) {
  out += '"';
  size_t copied = 0;
  for (size_t at = 0; at < utf8.size(); ++at) {
    const char c = utf8[at];
    if (c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ') continue;
    out += utf8.substr(copied, at - copied);
    copied = at + 1;
    if (c == '"' || c == '\\') {
      out += '\\';
      out += c;
    } else {
      out += c == '\n' ? "\\n" : Format("\\u{:04x}", static_cast<int>(c));
    }
  }
  out += utf8.substr(copied);
  out += '"';
}

}  // namespace tarn
