#include "dialect/expressions.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/decimal_text.h"

namespace tarn::dialect {
namespace {

std::string_view SuffixType(const Token& suffix, const Token& number) {
  if (suffix.Is("d")) return "DOUBLE";
  if (suffix.Is("f")) return "FLOAT";
  if (number.text.find_first_of(".eE") != std::string_view::npos) return "";
  if (suffix.Is("l")) return "BIGINT";
  if (suffix.Is("s")) return "SMALLINT";
  return suffix.Is("y") ? "TINYINT" : "";
}

struct Decimal {
  std::string text;  // Without an exponent, which DuckDB applies only after checking the digits.
  std::string type;
};

// The narrowest decimal that holds a number such as 2 or 1.5e-3. Absent if none does.
std::optional<Decimal> ReadDecimal(std::string_view number) {
  constexpr int64_t kMaxDigits = 38;
  const size_t letter = std::min(number.find_first_of("eE"), number.size());
  int16_t exponent = 0;
  if (letter < number.size()) {
    const std::string_view text = number.substr(letter + (number[letter + 1] == '+' ? 2 : 1));
    if (std::from_chars(text.begin(), text.end(), exponent).ec != std::errc()) return std::nullopt;
  }
  std::string digits;
  int64_t scale = -exponent;
  bool fraction = false;
  for (const char c : number.substr(0, letter)) {
    fraction = fraction || c == '.';
    if (c == '.' || c == '_') continue;
    if (!digits.empty() || c != '0') digits += c;
    if (fraction) ++scale;
  }
  if (scale < 0) digits.append(-std::exchange(scale, 0), '0');
  const int64_t precision = std::max<int64_t>({std::ssize(digits), scale, 1});
  if (precision > kMaxDigits) return std::nullopt;
  return Decimal{PlacePoint(digits, scale), Format("DECIMAL({}, {})", precision, scale)};
}

// Whether a timestamp's time of day is followed by an offset, a Z or the name of a zone.
bool HasZone(const Token& string) {
  const std::string literal =
      string.text.starts_with('$') ? Unquote(string) : std::string(string.text);
  const size_t time = literal.find(':');
  return time != std::string_view::npos &&
         literal.find_first_not_of("0123456789:. '", time) != std::string_view::npos;
}

bool StartsCondition(const Token& token) {
  return token.IsAny({"where", "on", "and", "or", "not", "when", "having"});
}

bool EndsCondition(const Token& token) {
  return token.text.empty() || (IsReserved(token) && !token.IsAny({"is", "in", "not"}));
}

}  // namespace

bool StartsClause(const Token& token) {
  return token.IsAny({"from", "where", "group", "having", "order", "limit", "offset", "fetch",
                      "qualify", "window", "union", "except", "intersect", "returning"});
}

void ExpressionRewriter::Word(size_t i) {
  const Token token = tokens_[i];
  const Token next = tokens_[i + 1];
  if (tokens_.IsGroup(i + 1)) {
    Call(i);
  } else if (next.string()) {
    TypedString(i);
  } else if (token.Is("table")) {
    if (IsColumnNamedTable(i)) edits_.Replace(i, QuoteName(token.text));
  } else if (token.Is("default")) {
    if (next.Is(".") || (next.text.empty() && tokens_[i - 1].IsAny({"use", "from"}))) {
      edits_.Replace(i, QuoteName(token.text));
    }
  } else if (token.Is("left") && next.IsAny({"semi", "anti"}) && tokens_[i + 2].Is("join")) {
    edits_.Replace(i, "");
  }
}

// As a keyword it is followed by a name or a query.
bool ExpressionRewriter::IsColumnNamedTable(size_t i) const {
  if (tokens_[i - 1].IsAny({"as", "create", "drop", "alter", "temp", "temporary"})) return false;
  const Token next = tokens_[i + 1];
  if (next.text.empty() || next.kind == TokenKind::kSymbol) return i > 0;
  if (next.Is("nulls")) return tokens_[i + 2].IsAny({"first", "last"});
  return next.Is("between") || (IsReserved(next) && !tokens_[i + 2].Is("."));
}

void ExpressionRewriter::TypedString(size_t i) {
  const Token token = tokens_[i];
  if (token.Is("timestamp_ntz")) {
    edits_.Replace(i, "TIMESTAMP");
  } else if (token.Is("timestamp_ltz") || (token.Is("timestamp") && flavor_ == Flavor::kSpark)) {
    edits_.Replace(i, "TIMESTAMPTZ");
  } else if (token.Is("x") && tokens_.Touches(i + 1) && tokens_[i + 1].text.starts_with('\'')) {
    hex_.push_back(i);
  } else if (token.Is("timestamp") && HasZone(tokens_[i + 1])) {
    zoned_.push_back(i);
  }
}

void ExpressionRewriter::ReadLiteralsAsSpark() {
  for (const size_t i : zoned_) edits_.Replace(i, "TIMESTAMPTZ");
  for (const size_t i : hex_) {
    edits_.Replace(i, "unhex(");
    edits_.After(i + 1, ")");
  }
}

// Whether the word before a list is the name of something, such as a view with its columns.
bool ExpressionRewriter::NamesObject(size_t i) const {
  const Token before = tokens_[i - 1];
  if (before.Is("on")) {
    return tokens_[0].Is("create") && (tokens_[1].Is("index") || tokens_[1].Is("unique"));
  }
  return before.IsAny({"macro", "function", "table", "view", "exists", "references", "execute",
                       "analyze", "vacuum"});
}

void ExpressionRewriter::Call(size_t i) {
  const Token token = tokens_[i];
  const size_t close = tokens_.Skip(i + 1) - 1;
  if (NamesObject(i)) return;
  if (token.Is("array")) {
    Array(i);
  } else if (token.Is("map")) {
    Map(i);
  } else if (token.Is("struct")) {
    Struct(i);
  } else if (token.Is("multiif")) {
    MultiIf(i);
  } else if (token.Is("named_struct")) {
    const std::vector<Span> items = tokens_.Items(i + 1);
    if (items.empty() || items.size() % 2 != 0) {
      tokens_.Fail(i, "named_struct takes names and values in turn");
    }
    Braces(i, items, "{");
  } else if (token.Is("current_timestamp") && close == i + 2) {
    edits_.Replace({i + 1, close + 1}, "");
  } else if (token.Is("timestamp") && tokens_[i + 2].string() && close == i + 3) {
    edits_.Replace(i, "CAST");
    edits_.Before(close, " AS TIMESTAMPTZ");
  }
}

// DuckDB's own takes a query.
void ExpressionRewriter::Array(size_t i) {
  if (tokens_.StartsQuery(i + 2)) {
    if (!tokens_[i + 2].Is("(") || !tokens_[tokens_.Skip(i + 2)].Is(",")) return;
  }
  edits_.Replace(i, "list_value");
}

bool ExpressionRewriter::IsScalar(Span span) const {
  if (tokens_[span.begin].Is("-")) ++span.begin;
  const Token first = tokens_[span.begin];
  if (span.size() == 1) return first.number() || first.string() || first.IsAny({"true", "false"});
  return span.size() == 2 && (first.number() || tokens_[span.begin + 1].string());
}

// DuckDB's own takes nothing, or two lists.
void ExpressionRewriter::Map(size_t i) {
  const std::vector<Span> items = tokens_.Items(i + 1);
  if (items.empty() || items.size() % 2 != 0) return;
  const auto is_no_list = [&](Span item) {
    const Token first = tokens_[item.begin];
    return IsScalar(item) && !(first.string() && Unquote(first).starts_with('['));
  };
  if (items.size() > 2 || std::ranges::any_of(items, is_no_list)) Braces(i, items, "MAP {");
}

void ExpressionRewriter::Braces(size_t i, const std::vector<Span>& items, std::string opening) {
  edits_.Replace({i, i + 2}, std::move(opening));
  for (size_t key = 0; key < items.size(); key += 2) edits_.Replace(items[key].end, " : ");
  edits_.Replace(tokens_.Skip(i + 1) - 1, "}");
}

// Its members have names if each is a column or has an alias. Otherwise they go by position.
void ExpressionRewriter::Struct(size_t i) {
  // A type stands after a name or AS, and a call after a symbol or another reserved word.
  const Token previous = tokens_[i - 1];
  if (previous.Is("as") || (previous.name() && !IsReserved(previous))) return;
  const std::vector<Span> items = tokens_.Items(i + 1);
  const auto aliased = [&](Span item) { return item.size() > 2 && tokens_[item.end - 2].Is("as"); };
  const auto is_column = [&](Span item) {
    return tokens_[item.begin].name() && !IsReserved(tokens_[item.begin]) &&
           tokens_.NameEnd(item.begin) == item.end;
  };
  if (items.empty()) return;
  if (const Token second = tokens_[i + 3]; tokens_[i + 2].name() && !IsReserved(tokens_[i + 2]) &&
                                           second.name() && !IsReserved(second)) {
    return;
  }
  if (std::ranges::none_of(items, aliased) && !std::ranges::all_of(items, is_column)) {
    return edits_.Replace(i, "row");
  }
  edits_.Replace(i, "struct_pack");
  for (size_t n = 0; n < items.size(); ++n) {
    const Span item = items[n];
    const Token last = tokens_[item.end - 1];
    const bool named = last.name() && (aliased(item) || is_column(item));
    edits_.Before(item.begin, QuoteName(named ? Unquote(last) : Format("col{}", n + 1)) + " := ");
    if (named && aliased(item)) edits_.Replace({item.end - 2, item.end}, "");
  }
}

void ExpressionRewriter::MultiIf(size_t i) {
  const std::vector<Span> items = tokens_.Items(i + 1);
  if (items.size() < 3 || items.size() % 2 == 0) {
    tokens_.Fail(i, "multiIf takes conditions and values in turn, and then a last value");
  }
  edits_.Replace({i, i + 2}, "CASE WHEN ");
  for (size_t n = 0; n + 1 < items.size(); ++n) {
    edits_.Replace(items[n].end, n % 2 == 0 ? " THEN" : n + 2 == items.size() ? " ELSE" : " WHEN");
  }
  edits_.Replace(tokens_.Skip(i + 1) - 1, " END");
}

void ExpressionRewriter::Number(size_t i, bool may_be_aliased) {
  const Token suffix = tokens_[i + 1];
  if (!suffix.word() || !tokens_.Touches(i + 1) || tokens_[i - 1].Is("interval")) return;
  const Token next = tokens_[i + 2];
  if (may_be_aliased &&
      (next.text.empty() || next.IsAny({",", ")", "using", "on"}) || StartsClause(next))) {
    return;
  }
  std::string type(SuffixType(suffix, tokens_[i]));
  std::string text(tokens_[i].text);
  if (suffix.Is("bd")) {
    const std::optional<Decimal> decimal = ReadDecimal(text);
    if (!decimal) tokens_.Fail(i, "a decimal has at most 38 digits; end the number with D");
    text = decimal->text;
    type = decimal->type;
  }
  if (type.empty()) return;
  // The least value of a type has no positive twin.
  const bool negative =
      tokens_[i - 1].Is("-") && tokens_[i - 2].IsAny({"(", ",", "=", "<", ">", "select", "values"});
  edits_.Replace({negative ? i - 1 : i, i + 2},
                 Format("CAST('{}{}' AS {})", negative ? "-" : "", text, type));
}

// Whether the token is the AND of a BETWEEN.
bool ExpressionRewriter::EndsLowerBound(size_t i) const {
  if (!tokens_[i].Is("and")) return false;
  for (int depth = 0; i > 0 && depth >= 0;) {
    const Token token = tokens_[--i];
    if (token.IsAny({")", "]", "}", "end"})) ++depth;
    if (token.IsAny({"(", "[", "{", "case"})) --depth;
    if (depth == 0 && token.IsAny({"and", "between"})) return token.Is("between");
  }
  return false;
}

// In DuckDB `<=>` is the distance between two lists. It compares, as in Spark, if an operand is a
// number or if it is a whole condition between columns or constants.
void ExpressionRewriter::Less(size_t i) {
  if (!tokens_.IsOperator(i, "<=>")) return;
  size_t before = i - 2;
  while (tokens_[before].Is(".")) before -= 2;
  size_t after = tokens_.NameEnd(i + 3);
  if (tokens_[after].string()) ++after;
  const bool numeric = (tokens_[i - 1].number() && (StartsCondition(tokens_[i - 2]) ||
                                                    tokens_[i - 2].IsAny({"select", ",", "("}))) ||
                       tokens_[i + 3].number();
  while (tokens_[before].Is("(") && tokens_[after].Is(")")) {
    --before;
    ++after;
  }
  const bool opens = StartsCondition(tokens_[before]) || tokens_[before].Is("(");
  const bool closes = EndsCondition(tokens_[after]) || tokens_[after].Is(")");
  const bool joined = StartsCondition(tokens_[before]) || tokens_[after].IsAny({"and", "or"});
  if (numeric || (opens && closes && joined && !EndsLowerBound(before))) {
    edits_.Replace({i, i + 3}, " IS NOT DISTINCT FROM ");
  }
}

}  // namespace tarn::dialect
