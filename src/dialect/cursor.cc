#include "dialect/cursor.h"

#include <charconv>

#include "base/text.h"

namespace tarn::dialect {

bool Cursor::Sees(Words words) const {
  size_t ahead = 0;
  for (const std::string_view word : words) {
    if (!Peek(ahead++).Is(word)) return false;
  }
  return true;
}

bool Cursor::Accept(Words words) {
  if (!Sees(words)) return false;
  at_ += words.size();
  return true;
}

bool Cursor::AcceptAny(Words words) {
  if (!Peek().IsAny(words)) return false;
  ++at_;
  return true;
}

void Cursor::Expect(std::string_view word) {
  if (!Accept(word)) Expected(word.size() == 1 ? QuoteName(word) : ToUpper(word));
}

void Cursor::ExpectEnd() const {
  if (!done()) Expected("the end of the statement");
}

std::string Cursor::Name(std::string_view what) {
  if (!Peek().name() && !Peek().string()) Expected(what);
  std::string name = Unquote(Peek());
  if (name.empty()) Expected(what);
  ++at_;
  return name;
}

std::vector<std::string> Cursor::Path(std::string_view what) {
  std::vector<std::string> parts;
  do {
    parts.push_back(Name(what));
  } while (Accept("."));
  return parts;
}

std::string Cursor::String(std::string_view what) {
  if (!Peek().string() && !(Peek().closed && Peek().text.starts_with('"'))) {
    Expected(std::string(what) + " in quotes");
  }
  return Unquote(tokens_[at_++]);
}

std::string Cursor::Value(std::string_view what) {
  if (Peek().name() || Peek().string()) return Unquote(tokens_[at_++]);
  const std::string sign = Accept("-") ? "-" : "";
  if (!Peek().number()) Expected(what);
  return sign + std::string(tokens_[at_++].text);
}

int64_t Cursor::Integer(std::string_view what, int64_t min, int64_t max) {
  const size_t length = Peek().Is("-") ? 2 : 1;
  const std::string_view text = tokens_.Text({at_, at_ + length});
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < min || value > max) {
    Expected(min == INT64_MIN ? std::string(what) : Format("{} from {} to {}", what, min, max));
  }
  at_ += length;
  if (tokens_.Touches(at_)) Accept("l");
  return value;
}

void Cursor::Expected(std::string_view what) const {
  tokens_.Fail(at_, Format("syntax error: expected {}", what));
}

void Cursor::Refuse(std::string_view what, std::string_view remedy) const {
  tokens_.Fail(at_, Format("{} is not supported; {}", what, remedy), Code::kUnsupported);
}

}  // namespace tarn::dialect
