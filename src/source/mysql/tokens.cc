#include "source/mysql/tokens.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace tarn::source::mysql {
namespace {

using Kind = Token::Kind;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordByte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

std::string Unescape(char c) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1A", kLetters.size());
  if (c == '%' || c == '_') return {'\\', c};
  const size_t at = kLetters.find(c);
  return {at == std::string_view::npos ? c : kMeanings[at]};
}

class Tokenizer {
 public:
  Tokenizer(std::string_view sql, SqlMode mode) : rest_(sql), mode_(mode) {}

  std::vector<Token> Run() {
    std::vector<Token> tokens;
    while (!rest_.empty()) {
      if (!SkipBlank()) tokens.push_back(Read());
    }
    return tokens;
  }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  size_t RunEnd(size_t from, bool (*fits)(char)) const {
    return std::find_if_not(rest_.begin() + from, rest_.end(), fits) - rest_.begin();
  }

  bool SkipBlank() {
    const auto blank_at = [&](size_t at) { return static_cast<unsigned char>(rest_[at]) <= ' '; };
    if (blank_at(0)) {
      Take(1);
    } else if (rest_.starts_with("/*!")) {
      Take(RunEnd(3, IsDigit));
      executing_ = true;
    } else if (rest_.starts_with("*/") && executing_) {
      Take(2);
      executing_ = false;
    } else if (rest_.starts_with("/*")) {
      Take(std::min(rest_.find("*/", 2), rest_.size()) + 2);
    } else if (rest_.starts_with('#') ||
               (rest_.starts_with("--") && (rest_.size() == 2 || blank_at(2)))) {
      Take(rest_.find('\n'));
    } else {
      return false;
    }
    return true;
  }

  Token Read() {
    const char first = rest_.front();
    if (first == '`' || (first == '"' && mode_.ansi_quotes())) return ReadQuoted(Kind::kQuotedName);
    if (first == '\'' || first == '"') return ReadQuoted(Kind::kString);
    if (!IsWordByte(first)) return {Kind::kSymbol, std::string(Take(1))};
    size_t end = RunEnd(0, IsWordByte);
    if (end != RunEnd(0, IsDigit)) return {Kind::kWord, std::string(Take(end))};
    if (rest_.substr(end).starts_with('.')) end = RunEnd(end + 1, IsDigit);
    return {Kind::kNumber, std::string(Take(end))};
  }

  Token ReadQuoted(Kind kind) {
    const char quote = Take(1).front();
    Token token{kind};
    while (!rest_.empty()) {
      const char c = Take(1).front();
      if (c == quote && !rest_.starts_with(quote)) break;
      if (c == '\\' && kind == Kind::kString && mode_.backslash_escapes() && !rest_.empty()) {
        token.text += Unescape(Take(1).front());
        continue;
      }
      if (c == quote) Take(1);
      token.text += c;
    }
    return token;
  }

  std::string_view rest_;
  const SqlMode mode_;
  bool executing_ = false;
};

}  // namespace

bool Token::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && text.size() == word.size() &&
         ToLower(text) == word;
}

bool Token::IsAny(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [this](std::string_view word) { return Is(word); });
}

std::vector<Token> Tokenize(std::string_view sql, SqlMode mode) {
  return Tokenizer(sql, mode).Run();
}

const Token& Cursor::Peek(size_t ahead) const {
  static const Token end;
  return ahead < rest_.size() ? rest_[ahead] : end;
}

const Token& Cursor::Next() {
  const Token& token = Peek();
  if (!done()) rest_ = rest_.subspan(1);
  return token;
}

bool Cursor::Accept(std::initializer_list<std::string_view> words) {
  size_t count = 0;
  if (!std::ranges::all_of(words, [&](std::string_view word) { return Peek(count++).Is(word); })) {
    return false;
  }
  rest_ = rest_.subspan(count);
  return true;
}

bool Cursor::AcceptAny(std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [this](std::string_view word) { return Accept(word); });
}

void Cursor::Skip() {
  int64_t depth = 0;
  do {
    const Token& token = Next();
    depth += (token.Is("(") ? 1 : 0) - (token.Is(")") ? 1 : 0);
  } while (depth > 0 && !done());
}

Cursor Cursor::TakeItem() {
  const std::span<const Token> start = rest_;
  while (!done() && !Peek().Is(",")) Skip();
  const Cursor item(start.first(start.size() - rest_.size()));
  Accept(",");
  return item;
}

Cursor Cursor::TakeGroup() {
  const std::span<const Token> start = rest_;
  if (Peek().Is("(")) Skip();
  const size_t count = start.size() - rest_.size();
  return Cursor(count < 2 ? std::span<const Token>() : start.subspan(1, count - 2));
}

}  // namespace tarn::source::mysql
