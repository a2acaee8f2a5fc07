#include "pgwire/protocol/forms.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>
#include <vector>

#include "base/text.h"
#include "pgwire/protocol/bytes.h"

namespace tarn::pgwire {
namespace {

void AppendPadded(int64_t value, size_t width, std::string& out) {
  const size_t start = out.size();
  AppendInteger(value, out);
  out.insert(start, width - std::min(width, out.size() - start), '0');
}

template <typename T>
void AppendShortest(T value, std::string& out) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const T size = std::abs(value);
  const T large = sizeof(T) == sizeof(float) ? T(1e6) : T(1e15);
  const bool plain = size == 0 || (size >= T(1e-4) && size < large);
  std::array<char, 40> text{};
  out.append(text.data(),
             std::to_chars(text.begin(), text.end(), value,
                           plain ? std::chars_format::fixed : std::chars_format::scientific)
                 .ptr);
}

template <typename T>
bool AppendInfinite(T value, std::string& out) {
  if (value != std::numeric_limits<T>::max() && value != std::numeric_limits<T>::min())
    return false;
  out += value > 0 ? "infinity" : "-infinity";
  return true;
}

// The quotient, rounded down, and what remains.
std::pair<int64_t, int64_t> Divide(int64_t value, int64_t by) {
  const int64_t rest = value % by;
  return rest < 0 ? std::pair((value / by) - 1, rest + by) : std::pair(value / by, rest);
}

// Returns what must end the value. The calendar repeats every 400 years, and std::chrono's holds
// fewer years than a date does.
std::string_view AppendDay(int64_t days, std::string& out) {
  const auto [cycles, rest] = Divide(days + kEpochDays, 146'097);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(rest))};
  const int64_t year = static_cast<int>(date.year()) + (400 * cycles);
  AppendPadded(year > 0 ? year : 1 - year, 4, out);
  out += '-';
  AppendPadded(static_cast<unsigned>(date.month()), 2, out);
  out += '-';
  AppendPadded(static_cast<unsigned>(date.day()), 2, out);
  return year > 0 ? "" : " BC";
}

}  // namespace

void AppendInteger(int64_t value, std::string& out) {
  std::array<char, 20> text{};
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr);
}

void AppendFloat(float value, std::string& out) { AppendShortest(value, out); }

void AppendFloat(double value, std::string& out) { AppendShortest(value, out); }

void AppendDate(int32_t days, std::string& out) {
  if (!AppendInfinite(days, out)) out += AppendDay(days, out);
}

void AppendTime(uint64_t micros, std::string& out) {
  const auto seconds = static_cast<int64_t>(micros / 1'000'000);
  AppendPadded(seconds / 3600, 2, out);
  out += ':';
  AppendPadded(seconds / 60 % 60, 2, out);
  out += ':';
  AppendPadded(seconds % 60, 2, out);
  if (micros % 1'000'000 == 0) return;
  out += '.';
  AppendPadded(static_cast<int64_t>(micros % 1'000'000), 6, out);
  out.resize(out.find_last_not_of('0') + 1);
}

void AppendTimestamp(int64_t micros, std::string_view zone, std::string& out) {
  if (AppendInfinite(micros, out)) return;
  const auto [days, time] = Divide(micros, kMicrosPerDay);
  const std::string_view era = AppendDay(days, out);
  out += ' ';
  AppendTime(time, out);
  out += zone;
  out += era;
}

void AppendInterval(int32_t months, int32_t days, int64_t micros, std::string& out) {
  const size_t start = out.size();
  bool after_negative = false;
  const auto separate = [&](int64_t value) {
    if (out.size() > start) out += ' ';
    if (std::exchange(after_negative, value < 0) && value > 0) out += '+';
  };
  for (const auto& [count, unit] :
       {std::pair(months / 12, " year"), std::pair(months % 12, " mon"), std::pair(days, " day")}) {
    if (count == 0) continue;
    separate(count);
    AppendInteger(count, out);
    out += unit;
    if (count != 1) out += 's';
  }
  if (micros == 0 && out.size() > start) return;
  separate(micros);
  if (micros < 0) out += '-';
  const auto bits = static_cast<uint64_t>(micros);
  AppendTime(micros < 0 ? 0 - bits : bits, out);
}

void AppendArrayItem(std::string_view text, std::string& out) {
  if (!text.empty() && text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string_view::npos &&
      (text.size() != 4 || ToLower(text) != "null")) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

// Groups of four digits, counted from the point, with no group of zeros at either end.
void AppendNumericBinary(std::string_view decimal, std::string& out) {
  const bool negative = decimal.starts_with('-');
  if (negative) decimal.remove_prefix(1);
  const std::string_view whole = decimal.substr(0, decimal.find('.'));
  const std::string_view fraction = decimal.substr(std::min(whole.size() + 1, decimal.size()));
  std::string digits((4 - (whole.size() % 4)) % 4, '0');
  digits += whole;
  auto weight = static_cast<int>(digits.size() / 4) - 1;
  digits += fraction;
  digits.append((4 - (fraction.size() % 4)) % 4, '0');

  std::vector<uint16_t> groups;
  for (size_t i = 0; i < digits.size(); i += 4) {
    uint16_t group = 0;
    std::from_chars(digits.data() + i, digits.data() + i + 4, group);
    if (group == 0 && groups.empty()) {
      --weight;
    } else {
      groups.push_back(group);
    }
  }
  while (!groups.empty() && groups.back() == 0) groups.pop_back();
  Put(static_cast<uint16_t>(groups.size()), out);
  Put(static_cast<int16_t>(groups.empty() ? 0 : weight), out);
  Put<uint16_t>(negative && !groups.empty() ? 0x4000 : 0, out);
  Put(static_cast<uint16_t>(fraction.size()), out);
  for (const uint16_t group : groups) Put(group, out);
}

void AppendUnhexed(std::string_view hex, std::string& out) {
  for (size_t i = 0; i + 1 < hex.size();) {
    uint8_t byte = 0;
    const char* pair = hex.data() + i;
    const bool read = std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2;
    if (read) out += static_cast<char>(byte);
    i += read ? 2 : 1;
  }
}

}  // namespace tarn::pgwire
