#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dialect/rewrite.h"
#include "dialect/tokens.h"

namespace tarn::dialect {

// Changes to a statement's tokens, made in any order. Of those at one place, the earlier is the
// outer, and those within a replaced span have no effect.
class Edits {
 public:
  explicit Edits(const Tokens& tokens) : tokens_(tokens) {}

  void Replace(Span span, std::string text);
  void Replace(size_t i, std::string text) { Replace({i, i + 1}, std::move(text)); }
  void Before(size_t i, std::string text);
  void After(size_t i, std::string text);

  // The text of `span` with these changes, double quotes for backticks, and only ASCII spaces.
  Rewritten Apply(Span span);

 private:
  enum class Place : uint8_t { kBefore, kInstead, kAfter };
  struct Edit {
    uint32_t token = 0;
    uint32_t end = 0;
    int32_t rank = 0;
    Place place = Place::kBefore;
    std::string text;
  };

  void Add(Span span, Place place, std::string text);

  const Tokens& tokens_;
  std::vector<Edit> edits_;
};

}  // namespace tarn::dialect
