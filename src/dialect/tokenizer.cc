#include "dialect/tokenizer.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace tarn::dialect {
namespace {

constexpr size_t kUnclosed = std::string_view::npos;

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80U;
}
bool InTag(char c) { return IsLetter(c) || IsDigit(c); }
bool InWord(char c) { return InTag(c) || c == '$'; }
bool InNumber(char c) { return IsDigit(c) || c == '.' || c == '_'; }

// The length of the space beyond ASCII that `text` starts with, or 0. They are DuckDB's.
size_t WideSpaceLength(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0xC2U) return 0;
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view start = text.substr(0, 3);
  const bool space = (start >= "\u2000" && start <= "\u200B" && start.size() == 3) ||
                     start == "\u202F" || start == "\u205F" || start == "\u2060" ||
                     start == "\u3000" || start == "\uFEFF";
  return space ? 3 : 0;
}

// Each of these gives the length of the token at the start of `text`, or kUnclosed.

size_t RunLength(std::string_view text, bool (*member)(char)) {
  size_t length = 1;
  while (length < text.size() && member(text[length]) &&
         WideSpaceLength(text.substr(length)) == 0) {
    ++length;
  }
  return length;
}

size_t QuotedLength(std::string_view text, size_t opening, bool backslash_escapes) {
  const char quote = text[opening];
  for (size_t i = opening + 1; (i = text.find(quote, i)) != kUnclosed; ++i) {
    const size_t backslashes = i - 1 - text.find_last_not_of('\\', i - 1);
    if (backslash_escapes && backslashes % 2 == 1) continue;
    if (i + 1 == text.size() || text[i + 1] != quote) return i + 1;
    ++i;
  }
  return kUnclosed;
}

size_t BlockCommentLength(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    ++i;
    if (pair == "/*") {
      ++depth;
    } else if (--depth == 0) {
      return i + 1;
    }
  }
  return kUnclosed;
}

std::pair<TokenKind, size_t> MeasureDollar(std::string_view text) {
  if (text.size() > 1 && IsDigit(text[1])) return {TokenKind::kParameter, RunLength(text, IsDigit)};
  const size_t length = RunLength(text, InTag);
  if (!text.substr(length).starts_with('$')) return {TokenKind::kParameter, length};
  const std::string_view tag = text.substr(0, length + 1);
  const size_t closing = text.find(tag, tag.size());
  return {TokenKind::kString, closing == kUnclosed ? kUnclosed : closing + tag.size()};
}

std::pair<TokenKind, size_t> Measure(std::string_view text) {
  const char first = text[0];
  const char second = text.size() > 1 ? text[1] : ' ';
  if (IsSpace(first)) return {TokenKind::kSpace, RunLength(text, IsSpace)};
  if (const size_t length = WideSpaceLength(text); length > 0) return {TokenKind::kSpace, length};
  if (text.starts_with("--")) {
    return {TokenKind::kComment, std::min(text.find_first_of("\r\n"), text.size())};
  }
  if (text.starts_with("/*")) return {TokenKind::kComment, BlockCommentLength(text)};
  if (first == '\'') return {TokenKind::kString, QuotedLength(text, 0, false)};
  if ((first == 'e' || first == 'E') && second == '\'') {
    return {TokenKind::kString, QuotedLength(text, 1, true)};
  }
  if (first == '"' || first == '`') return {TokenKind::kQuotedName, QuotedLength(text, 0, false)};
  if (first == '$') return MeasureDollar(text);
  if (IsLetter(first)) return {TokenKind::kWord, RunLength(text, InWord)};
  if (IsDigit(first) || (first == '.' && IsDigit(second))) {
    return {TokenKind::kNumber, RunLength(text, InNumber)};
  }
  return {TokenKind::kSymbol, 1};
}

// Reads the escape at `text[i]`, which follows a backslash, and leaves `i` on its last character.
char Unescape(std::string_view text, size_t& i) {
  const char letter = text[i];
  const size_t known = std::string_view("bfnrt").find(letter);
  if (known != std::string_view::npos) return "\b\f\n\r\t"[known];
  const bool hex = letter == 'x';
  const std::string_view digits = hex ? text.substr(i + 1, 2) : text.substr(i, 3);
  unsigned code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 8);
  if (error != std::errc() && letter != 'u' && letter != 'U') return letter;
  if (code == 0 || code > 0x7F) {
    throw Error(
        Code::kInvalid,
        "an escape in E'...' stands for NUL or for more than ASCII; write the character itself");
  }
  i = static_cast<size_t>(end - text.begin()) - 1;
  return static_cast<char>(code);
}

}  // namespace

bool Token::IsAny(std::initializer_list<std::string_view> lower_case) const {
  return std::ranges::any_of(lower_case, [&](std::string_view word) { return Is(word); });
}

Token ReadToken(std::string_view sql, size_t offset) {
  const auto [kind, length] = Measure(sql.substr(offset));
  return {.kind = kind,
          .text = sql.substr(offset, length),
          .offset = offset,
          .closed = length != kUnclosed};
}

std::vector<Token> Tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  for (size_t offset = 0; offset < sql.size();) {
    const Token token = ReadToken(sql, offset);
    if (!token.blank()) tokens.push_back(token);
    offset = token.end();
  }
  return tokens;
}

std::string Unquote(const Token& token) {
  if (token.kind == TokenKind::kWord) return std::string(token.text);
  if (token.text.starts_with('$')) {
    const size_t tag = token.text.find('$', 1) + 1;
    return std::string(token.text.substr(tag, token.text.size() - (2 * tag)));
  }
  const bool escapes = IsLetter(token.text[0]);
  const std::string_view text = token.text.substr(escapes ? 1 : 0);
  std::string content;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (escapes && text[i] == '\\') {
      content += Unescape(text, ++i);
    } else {
      content += text[i];
      if (text[i] == text[0]) ++i;
    }
  }
  return content;
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

}  // namespace tarn::dialect
