#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "dialect/tokenizer.h"

namespace tarn::dialect {

// Tokens from `begin` up to `end`.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

// The tokens of one statement that are not blank, with their brackets paired. `sql` must outlive
// it.
class Tokens {
 public:
  static constexpr size_t kMaxNesting = 10'000;

  explicit Tokens(std::string_view sql);

  std::string_view sql() const { return sql_; }
  size_t size() const { return entries_.size(); }
  // Before the first and after the last there is an empty token, which matches nothing.
  Token operator[](size_t i) const {
    if (i >= size()) return {.offset = end_offset_};
    const Entry& entry = entries_[i];
    return {entry.kind, sql_.substr(entry.offset, entry.length), entry.offset, entry.closed};
  }
  std::string_view Text(Span span) const;
  bool Touches(size_t i) const { return i < size() && (*this)[i - 1].end() == (*this)[i].offset; }
  // Whether symbols that touch, such as "=>", start at `i`.
  bool IsOperator(size_t i, std::string_view symbols) const;

  // The token after `i` or, if that opens a bracket, after its partner.
  size_t Skip(size_t i) const { return i < size() ? entries_[i].skip : size(); }
  // Whether `i` is a "(" that has its ")".
  bool IsGroup(size_t i) const { return (*this)[i].Is("(") && entries_[i].paired; }
  // What the commas separate within the group that `open` starts.
  std::vector<Span> Items(size_t open) const;
  // The end of the dotted name that starts at `i`.
  size_t NameEnd(size_t i) const;
  std::vector<std::string> NameParts(Span name) const;
  // Whether a query starts at `i`, perhaps in parentheses.
  bool StartsQuery(size_t i) const;

  // Drops the tokens from `i` on, which is outside all brackets.
  void Truncate(size_t i);
  void CheckNesting() const;

  // Throws, and notes that the error is about the token `i`.
  [[noreturn]] void Fail(size_t i, const std::string& message, Code code = Code::kInvalid) const;
  std::optional<size_t> failed_offset() const { return failed_offset_; }

 private:
  struct Entry {
    uint32_t offset = 0;
    uint32_t length = 0;
    uint32_t skip = 0;
    TokenKind kind = TokenKind::kSpace;
    bool closed = true;
    bool paired = false;
  };

  void PairBrackets();

  std::string_view sql_;
  size_t end_offset_;
  std::vector<Entry> entries_;
  std::optional<size_t> too_deep_;
  mutable std::optional<size_t> failed_offset_;
};

// Whether DuckDB refuses this word as the name of a table, a column or an alias.
bool IsReserved(const Token& token);
bool SameName(std::string_view left, std::string_view right);  // But for case.

}  // namespace tarn::dialect
