#include "base/hex.h"

namespace tarn {

std::string EncodeHex(std::string_view bytes) {
  std::string text;
  AppendHex(bytes, text);
  return text;
}

void AppendHex(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const unsigned char byte : bytes) {
    out += kDigits[byte >> 4U];
    out += kDigits[byte & 15U];
  }
}

std::string UuidText(std::string_view bytes) {
  std::string text = EncodeHex(bytes);
  for (const size_t dash : {8U, 13U, 18U, 23U}) {
    if (dash < text.size()) text.insert(dash, 1, '-');
  }
  return text;
}

}  // namespace tarn
