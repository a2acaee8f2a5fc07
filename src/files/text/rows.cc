#include "files/text/rows.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::files {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The closing quote of the cell whose opening one is at `open`.
size_t FindClosingQuote(std::string_view text, size_t open) {
  size_t close = text.find('"', open + 1);
  while (close != kNone && close + 1 < text.size() && text[close + 1] == '"')
    close = text.find('"', close + 2);
  return close;
}

// Elsewhere, as in `5" disk`, a quote is an ordinary character.
bool StartsCell(std::string_view text, size_t quote, const Dialect& dialect) {
  for (size_t i = quote; i > 0; --i) {
    if (text[i - 1] == dialect.delimiter || text[i - 1] == dialect.newline) return true;
    if (text[i - 1] != ' ') return false;
  }
  return true;
}

size_t LastLineEnd(std::string_view text, size_t from, size_t to, const Dialect& dialect) {
  for (size_t end = std::min(to, text.size()); end > from; --end) {
    if (text[end - 1] != dialect.newline) continue;
    size_t start = end - 1;
    while (dialect.escapes && start > 0 && text[start - 1] == '\\') --start;
    if ((end - 1 - start) % 2 == 0) return end;
  }
  return 0;
}

size_t LastDelimitedEnd(std::string_view text, const Dialect& dialect) {
  size_t end = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t quote = dialect.quotes ? text.find('"', at) : kNone;
    end = std::max(end, LastLineEnd(text, at, quote, dialect));
    if (quote == kNone) break;
    const size_t close = StartsCell(text, quote, dialect) ? FindClosingQuote(text, quote) : quote;
    if (close == kNone) break;
    at = close + 1;
  }
  return end;
}

size_t LastJsonEnd(std::string_view text) {
  size_t end = 0;
  int64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"' && text[i] != '\n'; ++i)
        i += text[i] == '\\' ? 1 : 0;
      if (i < text.size() && text[i] == '\n') return i + 1;  // For the parser to refuse.
    } else if (text[i] == '{') {
      ++depth;
    } else if (text[i] == '}' && --depth <= 0) {
      depth = 0;
      end = i + 1;
    }
  }
  return end;
}

bool ParseJsonRow(std::string_view text, size_t& at, const Dialect& dialect, Record& row) {
  at = std::min(text.find_first_not_of(dialect.in_array ? " \t\r\n,[]" : " \t\r\n,", at),
                text.size());
  if (at == text.size()) return false;
  if (text[at] != '{') {
    throw Error(Code::kInvalid, "expected a JSON object for each row, but found {}",
                Excerpt(text.substr(at)));
  }
  ParseValue(text, at, Syntax::kJson, row);
  return true;
}

std::string_view WithoutDoubledQuotes(std::string_view inside, Record& row) {
  if (inside.find('"') == kNone) return inside;
  std::string& plain = row.unescaped.emplace_back();
  for (size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) plain += inside[i];
  return plain;
}

// Leaves `at` at the delimiter or line end after the cell.
Node ParseCell(std::string_view text, size_t& at, const Dialect& dialect, Record& row) {
  const auto skip = [&](char blank) {
    while (at < text.size() && text[at] == blank && blank != dialect.delimiter &&
           blank != dialect.newline)
      ++at;
  };
  if (dialect.quotes) skip(' ');
  if (dialect.quotes && at < text.size() && text[at] == '"') {
    const size_t close = FindClosingQuote(text, at);
    if (close == kNone) throw Error(Code::kInvalid, "a quote is opened and never closed");
    const std::string_view inside = text.substr(at + 1, close - at - 1);
    at = close + 1;
    skip(' ');
    skip('\r');
    if (at < text.size() && text[at] != dialect.delimiter && text[at] != dialect.newline) {
      throw Error(Code::kInvalid,
                  "{} follows a closing quote; a quote within a value is written twice",
                  Excerpt(text.substr(at)));
    }
    return {.kind = Node::Kind::kQuoted, .text = WithoutDoubledQuotes(inside, row)};
  }
  const size_t start = at;
  bool escaped = false;
  for (; at < text.size() && text[at] != dialect.delimiter && text[at] != dialect.newline; ++at) {
    if (text[at] != '\\' || !dialect.escapes || at + 1 == text.size()) continue;
    escaped = true;
    ++at;
  }
  std::string_view cell = text.substr(start, at - start);
  while (cell.ends_with('\r') && (at == text.size() || text[at] == '\n')) cell.remove_suffix(1);
  if (dialect.quotes) cell = Trim(cell);
  if (cell == dialect.null_text || (cell.empty() && !dialect.escapes)) return {.text = cell};
  if (!escaped) return {.kind = Node::Kind::kBare, .text = cell};
  return {.kind = Node::Kind::kBare,
          .unescaped = true,
          .text = row.unescaped.emplace_back(Unescape(cell)),
          .key = cell};
}

}  // namespace

size_t FindLastRowEnd(std::string_view text, const Dialect& dialect) {
  return dialect.json ? LastJsonEnd(text) : LastDelimitedEnd(text, dialect);
}

bool ParseRow(std::string_view text, size_t& at, const Dialect& dialect, Record& row) {
  row.Clear();
  if (dialect.json) return ParseJsonRow(text, at, dialect, row);
  if (at >= text.size()) return false;
  row.nodes.push_back({.kind = Node::Kind::kList});
  do {
    row.nodes.push_back(ParseCell(text, at, dialect, row));
    row.nodes.back().end = static_cast<uint32_t>(row.nodes.size());
  } while (at < text.size() && text[at++] == dialect.delimiter);
  row.nodes[0].end = static_cast<uint32_t>(row.nodes.size());
  return true;
}

}  // namespace tarn::files
