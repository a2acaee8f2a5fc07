#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "table/literal.h"

namespace tarn::source::mysql {

// A date and a time, or a span of time, as the server has it. Any part of a date may be zero.
struct Moment {
  bool negative = false;
  uint32_t year = 0;
  uint32_t month = 0;
  uint32_t day = 0;
  uint32_t hour = 0;
  uint32_t minute = 0;
  uint32_t second = 0;
  uint32_t micros = 0;
};

// From the 64 bits that JSON holds, and to which a column's bytes widen.
Moment UnpackDateTime(int64_t packed);
Moment UnpackTime(int64_t packed);

// As the server prints them, with `digits` after the point.
std::string DateText(const Moment& moment);
std::string TimeText(const Moment& moment, int64_t digits);
std::string DateTimeText(const Moment& moment, int64_t digits);

// The binary form of a DECIMAL. These throw Code::kCorrupt for what the server cannot have.
size_t DecimalBytes(int precision, int scale);
std::string DecimalText(std::string_view bytes, int precision, int scale);
table::Int128 DecimalValue(std::string_view bytes, int precision, int scale);  // To 38 digits.

std::string DoubleText(double value);  // As the server prints it.

}  // namespace tarn::source::mysql
