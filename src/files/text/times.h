#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "files/options.h"

namespace tarn::files {

// A date, perhaps with a time of day, as it was written.
struct Moment {
  int64_t micros = 0;  // Since 1970, in UTC if it has a zone.
  bool has_time = false;
  bool has_zone = false;
  bool finer = false;      // Than a microsecond.
  bool ambiguous = false;  // Day and month could be either way round, and no order was given.
};

inline constexpr int64_t kMicrosPerDay = 86'400'000'000;

// Takes 2026-01-31, 2026/1/31, 31.01.2026, 31/1/2026, 1/31/2026, 31 Jan 2026 and January 31, 2026;
// and after any of them 13:05, 1:05:09 PM or T13:05:09.5, and then Z, UTC or +02:00.
std::optional<Moment> ParseMoment(std::string_view text, DayOrder order);
std::optional<int64_t> ParseTimeOfDay(std::string_view text);

// What the dates in a file's text show: the order, if some fit only it and none only the other.
DayOrder FindDayOrder(std::string_view text);

}  // namespace tarn::files
