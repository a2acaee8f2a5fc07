#include "source/decimal.h"

#include "base/error.h"

namespace tarn::source {

Decimal DecimalFromText(std::string_view text, int32_t precision, int32_t scale) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text == "NaN" || text == "Infinity") return {.fit = Decimal::Fit::kNotFinite};
  DecimalSum sum(precision);
  int power = static_cast<int>(std::min(text.find('.'), text.size())) + scale;
  for (const char c : text) {
    if (c == '.') continue;
    if (c < '0' || c > '9') throw Error(Code::kCorrupt, "the source sent a malformed number");
    sum.Add(static_cast<uint32_t>(c - '0'), --power);
  }
  return sum.Finish(negative);
}

}  // namespace tarn::source
