#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::files {

struct Node {
  enum class Kind : uint8_t { kNull, kBare, kQuoted, kList, kObject };

  Kind kind = Kind::kNull;
  bool unescaped = false;  // It is a cell of TSV, and `key` has it as it was written.
  uint32_t end = 0;        // The index past its last descendant.
  std::string_view text;   // With no quotes or escapes. Of a list or object, as it was written.
  std::string_view key;    // In an object.

  bool nested() const { return kind >= Kind::kList; }
  // To parse as a nested value, whose strings have escapes of their own.
  std::string_view literal() const { return unescaped ? key : text; }
};

// One row of a text file, or one nested value. The first node holds the rest, each before its own
// members. Their text lies in what was parsed, or in `unescaped`.
struct Record {
  void Clear() {
    nodes.clear();
    if (!unescaped.empty()) unescaped.clear();
  }

  std::vector<Node> nodes;
  std::deque<std::string> unescaped;
};

inline constexpr int kMaxNesting = 100;

enum class Syntax : uint8_t {
  kJson,     // With NaN and Infinity, as Python writes them.
  kLiteral,  // Also ClickHouse's: 'text', (a, b), NULL and keys with no quotes.
};

// Adds the value that starts at `at`, and moves `at` past it or to what is wrong. Code::kInvalid.
void ParseValue(std::string_view text, size_t& at, Syntax syntax, Record& record);
// Makes `record` the one value that all of `text` is. False if it is not.
bool ParseLiteral(std::string_view text, Record& record);

// Undoes the backslashes of ClickHouse's TSV and literals. Unknown ones stay.
std::string Unescape(std::string_view text);

// The start of `text`, in quotes, for a message.
std::string Excerpt(std::string_view text);

}  // namespace tarn::files
