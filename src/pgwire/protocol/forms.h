#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

// Values as PostgreSQL writes them, with DateStyle ISO and IntervalStyle postgres. Each function
// appends to `out`.
namespace tarn::pgwire {

// Dates and timestamps count from 2000-01-01, and their least and greatest values are infinite.
inline constexpr int32_t kEpochDays = 10'957;  // Since 1970-01-01.
inline constexpr int64_t kMicrosPerDay = 86'400'000'000;

void AppendInteger(int64_t value, std::string& out);
void AppendFloat(float value, std::string& out);
void AppendFloat(double value, std::string& out);
void AppendDate(int32_t days, std::string& out);
void AppendTime(uint64_t micros, std::string& out);
void AppendTimestamp(int64_t micros, std::string_view zone, std::string& out);
void AppendInterval(int32_t months, int32_t days, int64_t micros, std::string& out);
void AppendArrayItem(std::string_view text, std::string& out);  // In quotes, if it needs them.

// Binary forms. `decimal` is digits, perhaps with a minus and a point.
void AppendNumericBinary(std::string_view decimal, std::string& out);
void AppendUnhexed(std::string_view hex, std::string& out);  // Other characters are passed over.

}  // namespace tarn::pgwire
