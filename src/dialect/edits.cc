#include "dialect/edits.h"

#include <algorithm>
#include <tuple>

namespace tarn::dialect {
namespace {

class Copier {
 public:
  Copier(const Tokens& tokens, size_t next, size_t offset)
      : tokens_(tokens), next_(next), offset_(offset) {}

  size_t next() const { return next_; }
  Rewritten& out() { return out_; }

  // Copies the tokens before `end`, and the text as far as `offset`.
  void CopyTo(size_t end, size_t offset) {
    for (; next_ < end; ++next_) {
      const Token token = tokens_[next_];
      if (!token.name() || !token.text.starts_with('`')) continue;
      CopyText(token.offset);
      out_.Add(QuoteName(Unquote(token)), token.offset);
      offset_ = token.end();
    }
    CopyText(offset);
  }

  void PassOver(size_t end) {
    next_ = end;
    offset_ = tokens_[end - 1].end();
  }

 private:
  // DuckDB would replace the spaces beyond ASCII itself, which moves the offsets of its errors.
  void CopyText(size_t offset) {
    const std::string_view sql = tokens_.sql().substr(0, offset);
    const auto is_wide = [](char c) { return static_cast<unsigned char>(c) >= 0x80U; };
    if (offset > offset_ && std::ranges::any_of(sql.substr(offset_), is_wide)) {
      for (size_t at = offset_; at < offset;) {
        const Token token = ReadToken(sql, at);
        at = token.end();
        if (token.kind != TokenKind::kSpace || !is_wide(token.text[0])) continue;
        CopyBytes(token.offset);
        out_.Add(" ", token.offset);
        offset_ = at;
      }
    }
    CopyBytes(offset);
  }

  void CopyBytes(size_t offset) {
    if (offset <= offset_) return;
    out_.Copy(tokens_.sql().substr(offset_, offset - offset_), offset_);
    offset_ = offset;
  }

  const Tokens& tokens_;
  size_t next_;
  size_t offset_;
  Rewritten out_;
};

}  // namespace

void Edits::Replace(Span span, std::string text) {
  Add(span, span.size() == 0 ? Place::kBefore : Place::kInstead, std::move(text));
}
void Edits::Before(size_t i, std::string text) { Add({i, i}, Place::kBefore, std::move(text)); }
void Edits::After(size_t i, std::string text) { Add({i, i}, Place::kAfter, std::move(text)); }

void Edits::Add(Span span, Place place, std::string text) {
  const auto count = static_cast<int32_t>(edits_.size());
  edits_.push_back({.token = static_cast<uint32_t>(span.begin),
                    .end = static_cast<uint32_t>(span.end),
                    .rank = place == Place::kAfter ? -count : count,
                    .place = place,
                    .text = std::move(text)});
}

Rewritten Edits::Apply(Span span) {
  if (span.size() == 0) return {};
  const auto key = [](const Edit& edit) {
    return std::tuple(edit.token, edit.place, -int64_t{edit.end}, edit.rank);
  };
  if (!std::ranges::is_sorted(edits_, {}, key)) std::ranges::sort(edits_, {}, key);
  Copier copier(tokens_, span.begin, tokens_[span.begin].offset);
  for (const Edit& edit : edits_) {
    const bool after = edit.place == Place::kAfter;
    const size_t position = size_t{edit.token} + (after ? 1 : 0);
    if (edit.token < span.begin || edit.token >= span.end || position < copier.next()) continue;
    const size_t offset = after ? tokens_[edit.token].end() : tokens_[edit.token].offset;
    copier.CopyTo(position, offset);
    copier.out().Add(edit.text, offset);
    if (edit.place == Place::kInstead) copier.PassOver(edit.end);
  }
  copier.CopyTo(span.end, tokens_[span.end - 1].end());
  return std::move(copier.out());
}

}  // namespace tarn::dialect
