#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::dialect {

// SQL in the spelling that DuckDB takes, which knows where each part of it came from.
class Rewritten {
 public:
  const std::string& text() const { return text_; }
  // Where in the user's text the byte `offset` of text() came from.
  size_t OriginalOffset(size_t offset) const;

  // Appends the user's own text, which starts at `original`.
  void Copy(std::string_view text, size_t original) { Append(text, original, true); }
  // Appends text that stands for what is at `original`.
  void Add(std::string_view text, size_t original) { Append(text, original, false); }
  void Add(const Rewritten& other);  // From the same text of the user's.

 private:
  struct Piece {
    size_t start = 0;
    uint32_t original = 0;
    bool copied = false;
  };

  void Append(std::string_view text, size_t original, bool copied);

  std::string text_;
  std::vector<Piece> pieces_;
};

}  // namespace tarn::dialect
