#pragma once

#include <chrono>
#include <cstddef>

#include "base/clock.h"

// docs/console.md states these.
namespace tarn::console {

inline constexpr Duration kVisitLife = std::chrono::hours(12);
inline constexpr size_t kMaxVisitsOfUser = 20;

inline constexpr Duration kWorksheetIdleTime = std::chrono::minutes(30);
inline constexpr size_t kMaxWorksheetsOfUser = 8;
inline constexpr size_t kMaxWorksheets = 128;

// Each run holds one of the port's connections, and the REST catalog needs the others.
inline constexpr size_t kMaxRuns = 64;
inline constexpr size_t kMaxRunsOfUser = 16;

inline constexpr size_t kMaxRequestBytes = 1 << 20;
inline constexpr size_t kMaxStatements = 200;
inline constexpr size_t kDefaultRows = 1'000;
inline constexpr size_t kMaxRows = 50'000;
inline constexpr size_t kMaxResultBytes = 16 << 20;  // Of all the results in one reply.
inline constexpr size_t kMaxNotices = 100;
inline constexpr size_t kMaxSummaries = 100;

// Out of step with a mirror's usual commits, or every sample would meet the same point between two.
inline constexpr Duration kSampleInterval = std::chrono::milliseconds(1500);
inline constexpr size_t kMaxSamples = 600;

}  // namespace tarn::console
