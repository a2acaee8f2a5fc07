#include "base/decimal_text.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"

namespace tarn {

std::string PlacePoint(std::string digits, int64_t scale) {
  TARN_CHECK(scale >= 0);
  digits.erase(0, digits.find_first_not_of('0'));
  digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return digits;
}

__extension__ std::string DecimalText(__int128 unscaled, int64_t scale) {
  std::string digits;
  for (auto rest = unscaled; rest != 0; rest /= 10) {
    digits += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  }
  std::ranges::reverse(digits);
  return (unscaled < 0 ? "-" : "") + PlacePoint(std::move(digits), scale);
}

}  // namespace tarn
