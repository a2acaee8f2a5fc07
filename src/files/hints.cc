#include "files/hints.h"

#include <algorithm>
#include <charconv>
#include <compare>

#include "base/text.h"

namespace tarn::files {
namespace {

std::partial_ordering Compare(const std::string& left, const std::string& right) {
  const auto parse = [](const std::string& text, double& number) {
    const char* end = text.data() + text.size();
    return !text.empty() && std::from_chars(text.data(), end, number).ptr == end;
  };
  double a = 0;
  double b = 0;
  return parse(left, a) && parse(right, b) ? a <=> b : std::partial_ordering(left <=> right);
}

}  // namespace

bool Hints::Wants(const std::string& column, const std::string& value) const {
  using enum Comparison::Op;
  const std::string name = ToLower(column);
  bool listed = false;
  bool in_list = false;
  for (const Comparison& comparison : comparisons) {
    if (comparison.column != name) continue;
    const bool holds = std::ranges::any_of(comparison.values, [&](const std::string& bound) {
      const std::partial_ordering order = Compare(value, bound);
      if (order == 0) return comparison.op != kLess && comparison.op != kGreater;
      return order < 0 ? comparison.op == kLess || comparison.op == kAtMost
                       : comparison.op == kGreater || comparison.op == kAtLeast;
    });
    if (comparison.op != kIn && !holds) return false;
    listed = listed || comparison.op == kIn;
    in_list = in_list || (comparison.op == kIn && holds);
  }
  return !listed || in_list;
}

}  // namespace tarn::files
