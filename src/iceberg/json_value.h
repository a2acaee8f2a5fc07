#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <vector>

#include "base/error.h"

namespace tarn::iceberg {

// As json.get<T>(), which would cast any fraction or huge number to an integer, with no word.
template <typename T>
T ValueAs(const nlohmann::json& json) {
  if constexpr ((std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>) {
    const double number = json.is_number_float() ? json.get<double>() : 0;
    // Past 53 bits a double has lost digits.
    const double limit = std::ldexp(1, sizeof(T) == sizeof(int32_t) ? 31 : 53);
    if (number != std::trunc(number) || std::abs(number) >= limit) {
      throw Error(Code::kCorrupt, "{} is no whole number that fits there", json.dump());
    }
  }
  return json.get<T>();
}

template <typename T>
std::vector<T> ValuesAs(const nlohmann::json& json) {
  std::vector<T> values;
  for (const nlohmann::json& item : json.get_ref<const nlohmann::json::array_t&>()) {
    values.push_back(ValueAs<T>(item));
  }
  return values;
}

}  // namespace tarn::iceberg
