#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "table/literal.h"

namespace tarn::source {

inline constexpr int kMaxDecimalDigits = 38;

inline constexpr auto kPowersOfTen = [] {
  std::array<table::Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

struct Decimal {
  enum class Fit : uint8_t {
    kExact,
    kRounded,    // Half away from zero, as both databases round.
    kNotFinite,  // NaN or an infinity.
    kTooLarge,
  };
  table::Int128 unscaled = 0;
  Fit fit = Fit::kExact;
};

// Sums groups of digits, each with the power of ten that it has in the unscaled value.
class DecimalSum {
 public:
  explicit DecimalSum(int32_t precision) : precision_(precision) {}

  // `group` is below 10,000.
  void Add(uint32_t group, int power) {
    if (group == 0) return;
    if (power < 0) {
      AddFraction(group, -power);
    } else if (power >= precision_ || group >= kPowersOfTen[precision_ - power]) {
      too_large_ = true;
    } else {
      sum_ += group * kPowersOfTen[power];
    }
  }

  Decimal Finish(bool negative) const {
    const table::Int128 sum = sum_ + (round_up_ ? 1 : 0);
    if (too_large_ || sum >= kPowersOfTen[precision_]) return {.fit = Decimal::Fit::kTooLarge};
    return {negative ? -sum : sum, rounded_ ? Decimal::Fit::kRounded : Decimal::Fit::kExact};
  }

 private:
  void AddFraction(uint32_t group, int dropped_digits) {
    const auto divisor = static_cast<uint32_t>(kPowersOfTen[std::min(dropped_digits, 5)]);
    const uint32_t dropped = group % divisor;
    sum_ += group / divisor;
    rounded_ |= dropped != 0;
    round_up_ |= dropped * 2 >= divisor;
  }

  int32_t precision_;
  table::Int128 sum_ = 0;
  bool too_large_ = false;
  bool rounded_ = false;
  bool round_up_ = false;
};

// Digits with perhaps a sign and a point, as a decimal(precision, scale). Throws Code::kCorrupt.
Decimal DecimalFromText(std::string_view text, int32_t precision, int32_t scale);

}  // namespace tarn::source
