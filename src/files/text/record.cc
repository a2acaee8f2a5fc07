#include "files/text/record.h"

#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace tarn::files {
namespace {

constexpr size_t kNone = std::string_view::npos;

constexpr std::array<bool, 256> kStopsString = [] {
  std::array<bool, 256> stops{};
  stops['"'] = stops['\''] = stops['\\'] = stops['\n'] = true;
  return stops;
}();

void AppendUtf8(uint32_t code, std::string& out) {
  const int later = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(later == 0 ? code : (0xFF80U >> later) | (code >> (6 * later)));
  for (int i = later - 1; i >= 0; --i)
    out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

uint32_t TakeHex(std::string_view& text) {
  uint32_t code = 0;
  if (text.size() < 4 ||
      std::from_chars(text.data(), text.data() + 4, code, 16).ptr != text.data() + 4) {
    throw Error(Code::kInvalid, "\\u is not followed by four hexadecimal digits");
  }
  text.remove_prefix(4);
  return code;
}

uint32_t TakeCodePoint(std::string_view& text) {
  const uint32_t code = TakeHex(text);
  if (code < 0xD800 || code > 0xDFFF) return code;
  if (code < 0xDC00 && text.starts_with("\\u")) {
    text.remove_prefix(2);
    if (const uint32_t low = TakeHex(text); low >= 0xDC00 && low <= 0xDFFF) {
      return 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
    }
  }
  throw Error(Code::kInvalid, "a \\u escape gives half of a character");
}

std::string UnescapeJson(std::string_view text) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kBytes = "\"\\/\b\f\n\r\t";
  std::string out;
  for (size_t slash = text.find('\\'); slash != kNone; slash = text.find('\\')) {
    out += text.substr(0, slash);
    const char letter = text[slash + 1];
    text.remove_prefix(slash + 2);
    if (letter == 'u') {
      AppendUtf8(TakeCodePoint(text), out);
    } else if (const size_t known = kLetters.find(letter); known != kNone) {
      out += kBytes[known];
    } else {
      throw Error(Code::kInvalid, "a string has a backslash that starts no escape; double it");
    }
  }
  return out += text;
}

bool IsWordByte(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' ||
         c == '-' || c == '+';
}

bool IsBareValue(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  if (word.empty()) return false;
  if (word.front() >= '0' && word.front() <= '9') {
    for (const char c : word) {
      if (c > '9' && c != 'e' && c != 'E') return false;
    }
    return true;
  }
  return word == "true" || word == "false" || word == "NaN" || word == "Infinity" ||
         word == "nan" || word == "inf";
}

class Parser {
 public:
  Parser(std::string_view text, size_t& at, Syntax syntax, Record& record)
      : text_(text), at_(at), literal_(syntax == Syntax::kLiteral), record_(record) {}

  void Value(std::string_view key, int depth) {
    const char first = Peek();
    const size_t start = at_;
    std::vector<Node>& nodes = record_.nodes;
    const size_t index = nodes.size();
    nodes.emplace_back().key = key;
    if (first == '{' || first == '[' || (first == '(' && literal_)) {
      if (depth == kMaxNesting)
        throw Error(Code::kInvalid, "a value is nested over {} deep", kMaxNesting);
      Members(first == '{' ? '}' : first == '[' ? ']' : ')', depth + 1);
      nodes[index].kind = first == '{' ? Node::Kind::kObject : Node::Kind::kList;
      nodes[index].text = text_.substr(start, at_ - start);
    } else {
      Scalar(nodes[index]);
    }
    nodes[index].end = static_cast<uint32_t>(nodes.size());
  }

 private:
  // Moves past spaces. Zero at the end.
  char Peek() {
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return c;
    }
    return 0;
  }

  [[noreturn]] void Expected(std::string_view what) const {
    if (at_ == text_.size())
      throw Error(Code::kInvalid, "the row ends where {} should be, so it is cut short", what);
    throw Error(Code::kInvalid, "expected {}, but found {}", what, Excerpt(text_.substr(at_)));
  }

  void Members(char close, int depth) {
    for (++at_; Peek() != close;) {
      std::string_view key;
      if (close == '}') {
        key = Peek() == '"' ? Quoted('"') : OtherKey();
        if (Peek() != ':') Expected("a colon");
        ++at_;
      }
      Value(key, depth);
      if (Peek() == close) break;
      if (Peek() != ',') Expected(Format("a comma or {}", close));
      ++at_;
    }
    ++at_;
  }

  std::string_view OtherKey() {
    if (!literal_) Expected("a name in double quotes");
    Node key;
    Scalar(key);
    return key.text;
  }

  void Scalar(Node& node) {
    const char first = Peek();
    const size_t start = at_;
    if (first == '"' || (first == '\'' && literal_)) {
      node.kind = Node::Kind::kQuoted;
      node.text = Quoted(first);
      return;
    }
    size_t end = start;
    while (end < text_.size() && IsWordByte(text_[end])) ++end;
    const std::string_view word = text_.substr(start, end - start);
    if (IsBareValue(word)) {
      node.kind = Node::Kind::kBare;
    } else if (word != "null" && (word != "NULL" || !literal_)) {
      Expected("a value");
    }
    node.text = word;
    at_ = end;
  }

  // Most strings are plain, and end at their first quote.
  std::string_view Quoted(char quote) {
    const size_t start = at_ + 1;
    size_t end = start;
    while (end < text_.size() && !kStopsString[static_cast<uint8_t>(text_[end])]) ++end;
    if (end == text_.size() || text_[end] != quote) return AnyQuoted(quote);
    at_ = end + 1;
    return {&text_[start], end - start};
  }

  std::string_view AnyQuoted(char quote) {
    bool escaped = false;
    size_t end = at_ + 1;
    for (; end < text_.size() && text_[end] != quote; ++end) {
      if (text_[end] == '\n' && !literal_) break;
      if (text_[end] != '\\') continue;
      escaped = true;
      ++end;
    }
    if (end >= text_.size() || text_[end] != quote)
      throw Error(Code::kInvalid, "a string has no closing quote");
    std::string_view inside = text_.substr(at_ + 1, end - at_ - 1);
    if (escaped)
      inside =
          record_.unescaped.emplace_back(quote == '"' ? UnescapeJson(inside) : Unescape(inside));
    at_ = end + 1;
    return inside;
  }

  std::string_view text_;
  size_t& at_;
  bool literal_;
  Record& record_;
};

}  // namespace

void ParseValue(std::string_view text, size_t& at, Syntax syntax, Record& record) {
  Parser(text, at, syntax, record).Value({}, 0);
}

bool ParseLiteral(std::string_view text, Record& record) {
  record.Clear();
  size_t at = 0;
  try {
    ParseValue(text, at, Syntax::kLiteral, record);
  } catch (const Error&) {
    return false;
  }
  return at == text.size();
}

std::string Unescape(std::string_view text) {
  using namespace std::string_view_literals;
  constexpr std::string_view kLetters = "\\'\"\n\tbfnrt0";
  constexpr std::string_view kBytes = "\\'\"\n\t\b\f\n\r\t\0"sv;
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t known =
        text[i] == '\\' && i + 1 < text.size() ? kLetters.find(text[i + 1]) : kNone;
    out += known == kNone ? text[i] : kBytes[known];
    if (known != kNone) ++i;
  }
  return out;
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kCharacters = 40;
  const std::string_view start =
      FirstCharacters(text.substr(0, text.find_first_of("\r\n")), kCharacters);
  return Format("'{}{}'", start, start.size() < text.size() ? "…" : "");
}

}  // namespace tarn::files
