#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/tokens.h"

namespace tarn::dialect {

// Reads tokens in order. Words are given in lower case. What is not there is an error that points
// at the place and says `what` was expected, but never quotes the text, which may be a secret.
class Cursor {
 public:
  using Words = std::initializer_list<std::string_view>;

  Cursor(const Tokens& tokens, size_t at) : tokens_(tokens), at_(at) {}

  const Tokens& tokens() const { return tokens_; }
  size_t at() const { return at_; }
  bool done() const { return at_ >= tokens_.size(); }
  Token Peek(size_t ahead = 0) const { return tokens_[at_ + ahead]; }
  void MoveTo(size_t at) { at_ = at; }
  void Skip() { at_ = tokens_.Skip(at_); }  // A token, or a group in brackets.

  bool Sees(Words words) const;
  bool Accept(Words words);  // Moves past all of `words`, or none.
  bool Accept(std::string_view word) { return Accept(Words{word}); }
  bool AcceptAny(Words words);
  void Expect(std::string_view word);
  void ExpectEnd() const;

  std::string Name(std::string_view what);
  std::vector<std::string> Path(std::string_view what);  // A dotted name.
  std::string String(std::string_view what);  // In single or, as in Spark, double quotes.
  std::string Value(std::string_view what);   // A string, a name or a number.
  int64_t Integer(std::string_view what, int64_t min, int64_t max);

  // Calls `read` for each item of `(a, b)`. It may be empty, or end with a comma.
  template <typename Read>
  void List(const Read& read) {
    Expect("(");
    while (!Accept(")")) {
      read();
      if (!Accept(",") && !Peek().Is(")")) Expected("\",\" or \")\"");
    }
  }
  // The same, or `a, b`.
  template <typename Read>
  void BareList(const Read& read) {
    if (Peek().Is("(")) return List(read);
    do {
      read();
    } while (Accept(","));
  }

  [[noreturn]] void Expected(std::string_view what) const;
  [[noreturn]] void Refuse(std::string_view what, std::string_view remedy) const;

 private:
  const Tokens& tokens_;
  size_t at_;
};

}  // namespace tarn::dialect
