#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::source::mysql {

// The bits of `sql_mode` that matter here.
struct SqlMode {
  uint64_t bits = 0;

  bool real_as_float() const { return (bits & 1U) != 0; }
  bool ansi_quotes() const { return (bits & 4U) != 0; }
  bool backslash_escapes() const { return (bits & (1U << 20)) == 0; }
  bool strict() const { return (bits & (3U << 21)) != 0; }
};

struct Token {
  enum class Kind : uint8_t { kEnd, kWord, kQuotedName, kString, kNumber, kSymbol };

  Kind kind = Kind::kEnd;
  std::string text;  // Without quotes or escapes.

  bool Is(std::string_view word) const;  // A word in any case, or a symbol.
  bool IsAny(std::initializer_list<std::string_view> words) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
};

// It takes any text. A comment that the server executes counts as its contents.
std::vector<Token> Tokenize(std::string_view sql, SqlMode mode);

// Reads tokens in order, and then kEnd for ever. Words are given in lower case.
class Cursor {
 public:
  explicit Cursor(std::span<const Token> tokens) : rest_(tokens) {}

  bool done() const { return rest_.empty(); }
  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();
  bool Accept(std::initializer_list<std::string_view> words);  // All of them in turn, or none.
  bool Accept(std::string_view word) { return Accept({word}); }
  bool AcceptAny(std::initializer_list<std::string_view> words);
  void Skip();  // A token, or a group in parentheses.
  // Takes what comes before the next comma outside parentheses, and that comma.
  Cursor TakeItem();
  Cursor TakeGroup();  // What the parentheses that come next hold.

 private:
  std::span<const Token> rest_;
};

}  // namespace tarn::source::mysql
