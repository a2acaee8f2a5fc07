#include "dialect/rewrite.h"

#include <algorithm>

#include "dialect/tokenizer.h"

namespace tarn::dialect {
namespace {

// Whether two tokens would read as one if these bytes of them touched.
bool WouldJoin(char left, char right) {
  if (left == '"' || left == '\'') return right == left;
  const auto in_word = [](char c) { return ReadToken(std::string{'a', c}, 0).text.size() == 2; };
  return in_word(left) && (in_word(right) || right == '\'');
}

}  // namespace

void Rewritten::Append(std::string_view text, size_t original, bool copied) {
  if (text.empty()) return;
  if (!text_.empty() && WouldJoin(text_.back(), text.front())) text_ += ' ';
  pieces_.push_back({text_.size(), static_cast<uint32_t>(original), copied});
  text_ += text;
}

void Rewritten::Add(const Rewritten& other) {
  for (Piece piece : other.pieces_) {
    piece.start += text_.size();
    pieces_.push_back(piece);
  }
  text_ += other.text_;
}

size_t Rewritten::OriginalOffset(size_t offset) const {
  if (pieces_.empty()) return 0;
  const Piece& piece = *--std::ranges::upper_bound(pieces_, offset, {}, &Piece::start);
  return piece.original + (piece.copied ? offset - piece.start : 0);
}

}  // namespace tarn::dialect
