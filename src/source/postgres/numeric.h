#pragma once

#include <cstdint>
#include <string_view>

#include "source/decimal.h"

namespace tarn::source::postgres {

// A `numeric` in its binary form, as a decimal(precision, scale).
Decimal DecimalFromBinary(std::string_view bytes, int32_t precision, int32_t scale);

}  // namespace tarn::source::postgres
