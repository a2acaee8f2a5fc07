#include "source/postgres/numeric.h"

#include "source/postgres/wire.h"

namespace tarn::source::postgres {

Decimal DecimalFromBinary(std::string_view bytes, int32_t precision, int32_t scale) {
  constexpr uint16_t kNegative = 0x4000;
  WireReader reader(bytes);
  const int groups = reader.Read<uint16_t>();
  const int weight = reader.Read<int16_t>();
  const auto sign = reader.Read<uint16_t>();
  reader.Read<uint16_t>();  // The scale at which it is shown.
  if (sign != 0 && sign != kNegative) return {.fit = Decimal::Fit::kNotFinite};
  DecimalSum sum(precision);
  for (int i = 0; i < groups; ++i) sum.Add(reader.Read<uint16_t>(), (4 * (weight - i)) + scale);
  return sum.Finish(sign == kNegative);
}

}  // namespace tarn::source::postgres
