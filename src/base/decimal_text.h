#pragma once

#include <cstdint>
#include <string>

namespace tarn {

// `digits` with a point before the last `scale` of them, if any, and a digit before the point.
// Leading zeros are added or dropped to suit. `scale` must not be negative.
std::string PlacePoint(std::string digits, int64_t scale);

// Never with an exponent: -5 at a scale of 3 is -0.005.
__extension__ std::string DecimalText(__int128 unscaled, int64_t scale);

}  // namespace tarn
