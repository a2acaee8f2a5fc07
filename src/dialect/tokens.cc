#include "dialect/tokens.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"

namespace tarn::dialect {
namespace {

constexpr auto kReserved = std::to_array<std::string_view>({
    // clang-format off
    "all", "analyse", "analyze", "and", "anti", "any", "array", "as", "asc", "asof", "asymmetric",
    "at", "authorization", "binary", "both", "by", "case", "cast", "check", "collate", "collation",
    "column", "concurrently", "constraint", "create", "cross", "default", "deferrable", "desc",
    "describe", "distinct", "do", "else", "end", "except", "false", "fetch", "for", "foreign",
    "freeze", "from", "full", "glob", "group", "having", "ilike", "in", "initially", "inner",
    "intersect", "into", "is", "isnull", "join", "lambda", "lateral", "leading", "left", "like",
    "limit", "natural", "not", "notnull", "null", "offset", "on", "only", "or", "order", "outer",
    "overlaps", "pivot", "pivot_longer", "pivot_wider", "placing", "positional", "primary",
    "qualify", "references", "returning", "right", "select", "semi", "show", "similar", "some",
    "summarize", "symmetric", "table", "tablesample", "then", "to", "trailing", "true", "union",
    "unique", "unpack", "unpivot", "using", "variadic", "verbose", "when", "where", "window",
    "with",
    // clang-format on
});
static_assert(std::ranges::is_sorted(kReserved));

// The length of the "e-3" that `text` starts with, or 0.
size_t ExponentLength(std::string_view text) {
  if (text.size() < 2 || (text[0] != 'e' && text[0] != 'E')) return 0;
  const size_t digits = text[1] == '+' || text[1] == '-' ? 2 : 1;
  const size_t end = std::min(text.find_first_not_of("0123456789", digits), text.size());
  return end > digits ? end : 0;
}

}  // namespace

Tokens::Tokens(std::string_view sql) : sql_(sql), end_offset_(sql.size()) {
  if (sql.size() >= std::numeric_limits<uint32_t>::max()) {
    throw Error(Code::kInvalid, "the statement is longer than 4 GB; split it");
  }
  for (size_t offset = 0; offset < sql.size();) {
    const Token token = ReadToken(sql, offset);
    offset = token.end();
    if (token.blank()) continue;
    if (token.number()) offset += ExponentLength(sql.substr(offset));
    entries_.push_back({.offset = static_cast<uint32_t>(token.offset),
                        .length = static_cast<uint32_t>(offset - token.offset),
                        .skip = static_cast<uint32_t>(entries_.size() + 1),
                        .kind = token.kind,
                        .closed = token.closed});
  }
  PairBrackets();
}

void Tokens::PairBrackets() {
  std::vector<size_t> open;
  for (size_t i = 0; i < size() && !too_deep_; ++i) {
    if (entries_[i].kind != TokenKind::kSymbol) continue;
    const char symbol = sql_[entries_[i].offset];
    if (symbol == '(' || symbol == '[' || symbol == '{') {
      entries_[i].skip = static_cast<uint32_t>(size());
      open.push_back(i);
      if (open.size() > kMaxNesting) too_deep_ = i;
    } else if ((symbol == ')' || symbol == ']' || symbol == '}') && !open.empty()) {
      entries_[open.back()].skip = static_cast<uint32_t>(i + 1);
      entries_[open.back()].paired = symbol == ')';
      open.pop_back();
    }
  }
}

std::string_view Tokens::Text(Span span) const {
  if (span.size() == 0) return {};
  const size_t from = (*this)[span.begin].offset;
  return sql_.substr(from, (*this)[span.end - 1].end() - from);
}

bool Tokens::IsOperator(size_t i, std::string_view symbols) const {
  const Token first = (*this)[i];
  return first.kind == TokenKind::kSymbol && sql_.substr(first.offset).starts_with(symbols);
}

std::vector<Span> Tokens::Items(size_t open) const {
  std::vector<Span> items;
  const size_t close = Skip(open) - 1;
  size_t begin = open + 1;
  for (size_t i = begin; i < close; i = Skip(i)) {
    if (!(*this)[i].Is(",")) continue;
    items.push_back({begin, i});
    begin = i + 1;
  }
  if (begin < close) items.push_back({begin, close});
  return items;
}

size_t Tokens::NameEnd(size_t i) const {
  while ((*this)[i + 1].Is(".") && (*this)[i + 2].name()) i += 2;
  return i + 1;
}

std::vector<std::string> Tokens::NameParts(Span name) const {
  std::vector<std::string> parts;
  for (size_t i = name.begin; i < name.end; i += 2) parts.push_back(Unquote((*this)[i]));
  return parts;
}

bool Tokens::StartsQuery(size_t i) const {
  while ((*this)[i].Is("(")) ++i;
  const Token next = (*this)[i + 1];
  if ((*this)[i].Is("values")) return next.Is("(") || next.number() || next.string();
  if ((*this)[i].Is("table")) return next.name() && !IsReserved(next);
  return (*this)[i].IsAny({"select", "with", "from", "pivot", "unpivot", "pivot_wider",
                           "pivot_longer", "describe", "desc", "show", "summarize"}) &&
         !next.IsAny({",", ")"});
}

void Tokens::Truncate(size_t i) {
  end_offset_ = (*this)[i].offset;
  entries_.resize(i);
}

void Tokens::CheckNesting() const {
  if (too_deep_) {
    Fail(*too_deep_,
         Format("brackets are nested more than {} deep; simplify the statement", kMaxNesting));
  }
}

void Tokens::Fail(size_t i, const std::string& message, Code code) const {
  failed_offset_ = (*this)[i].offset;
  throw Error(code, "{}", message);
}

bool IsReserved(const Token& token) {
  return token.word() && std::ranges::binary_search(kReserved, ToLower(token.text));
}

bool SameName(std::string_view left, std::string_view right) {
  return left.size() == right.size() && ToLower(left) == ToLower(right);
}

}  // namespace tarn::dialect
