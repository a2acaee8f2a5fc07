#include "base/redact.h"

#include <algorithm>

#include "base/text.h"

namespace tarn {
namespace {

constexpr size_t kNone = std::string_view::npos;

using Cover = std::string (*)(std::string_view password);

// A password that was not percent-encoded may hold any sign, so it runs to the word's last "@".
std::string HideInUrl(std::string_view word, Cover cover) {
  const size_t scheme_end = word.find(":/");
  if (scheme_end == kNone || word.substr(scheme_end).starts_with(":///")) return std::string(word);
  const size_t user = word.find_first_not_of('/', scheme_end + 1);
  const size_t colon = word.find_first_of(":/", user);
  const size_t at = word.rfind('@');
  if (colon == kNone || word[colon] != ':' || at == kNone || at < colon) return std::string(word);
  return std::string(word.substr(0, colon + 1))
      .append(cover(word.substr(colon + 1, at - colon - 1)))
      .append(word.substr(at));
}

std::string HideInWord(std::string_view word, Cover cover) {
  const std::string lower = ToLower(word);
  size_t keyword = kNone;
  for (const char* name : {"password=", "accountkey=", "signature=", "security-token=",
                           "-credential=", "?sig=", "&sig="}) {
    keyword = std::min(keyword, lower.find(name));
  }
  if (keyword == kNone) return HideInUrl(word, cover);
  const size_t start = word.find('=', keyword) + 1;
  const std::string_view value = word.substr(start);
  if (value.empty() || value.starts_with("...")) return HideInUrl(word, cover);  // As in a remedy.
  return HideInUrl(word.substr(0, keyword), cover)
      .append(word.substr(keyword, start - keyword))
      .append(cover(value));
}

std::string Hide(std::string_view text, Cover cover) {
  std::string result;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(" \t\n"), text.size());
    result.append(HideInWord(text.substr(0, end), cover)).append(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

}  // namespace

std::string HidePasswords(std::string_view text) {
  return Hide(text, [](std::string_view password) {
    const bool masked = !password.empty() && password.find_first_not_of('*') == kNone;
    return std::string(masked ? password : "***");
  });
}

std::string MaskPasswords(std::string_view text) {
  return Hide(text, [](std::string_view password) { return std::string(password.size(), '*'); });
}

}  // namespace tarn
