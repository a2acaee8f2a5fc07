#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// Finds the borders of tokens as DuckDB does. It judges nothing: every text has tokens.
namespace tarn::dialect {

enum class TokenKind : uint8_t {
  kSpace,  // ASCII ones, or one other such as a no-break space.
  kComment,
  kWord,
  kQuotedName,  // In double quotes or backticks.
  kString,      // '…', E'…' or $tag$…$tag$.
  kNumber,
  kParameter,  // $1 or $name.
  kSymbol,     // One character.
};

struct Token {
  TokenKind kind = TokenKind::kSpace;
  std::string_view text;
  size_t offset = 0;
  bool closed = true;  // False if the SQL ends inside its quotes, or inside /* */.

  size_t end() const { return offset + text.size(); }
  // An unclosed comment is a mistake, so it counts as content.
  bool blank() const { return kind <= TokenKind::kComment && closed; }
  bool name() const {
    return closed && (kind == TokenKind::kWord || kind == TokenKind::kQuotedName);
  }
  bool string() const { return closed && kind == TokenKind::kString; }
  bool number() const { return kind == TokenKind::kNumber; }
  bool word() const { return kind == TokenKind::kWord; }
  // Whether this is that symbol or unquoted word. `lower_case` matches any case.
  bool Is(std::string_view lower_case) const {
    if (text.size() != lower_case.size()) return false;
    for (size_t i = 0; i < text.size(); ++i) {
      const bool upper = text[i] >= 'A' && text[i] <= 'Z';
      if ((upper ? text[i] - 'A' + 'a' : text[i]) != lower_case[i]) return false;
    }
    return true;
  }
  bool IsAny(std::initializer_list<std::string_view> lower_case) const;
};

// The token that starts at `offset`, which must be within `sql`.
Token ReadToken(std::string_view sql, size_t offset);
// All tokens that are not blank.
std::vector<Token> Tokenize(std::string_view sql);

// The content of a word, or of a closed string or quoted name.
std::string Unquote(const Token& token);
std::string Quote(std::string_view text, char quote);
inline std::string QuoteName(std::string_view name) { return Quote(name, '"'); }
inline std::string QuoteString(std::string_view text) { return Quote(text, '\''); }

}  // namespace tarn::dialect
