#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json_fields.h"
#include "mirror/status.h"

namespace tarn::console {

// The last kMaxSamples readings of each mirror, so that a chart is full when its page opens. Safe
// from any thread.
class History {
 public:
  void Add(Instant time, const std::vector<mirror::Status>& mirrors);  // It forgets any others.

  // Equally long lists: `time` in seconds since 1970, `lag` in seconds, and `rate` in changes a
  // second. What is unknown is null. With no `mirror`, they hold the worst lag and the total rate.
  json::Json Read(const std::string& mirror) const;

 private:
  struct Reading {
    std::optional<double> lag;
    std::optional<double> rate;
  };

  struct Report {
    Instant updated;
    int64_t changes = 0;
  };

  // A runner reports at uneven times, and counts in batches, so a rate spans several reports.
  struct Track {
    Instant started;
    std::deque<Report> reports;
    Instant noticed;  // When the last of them was first seen, by this machine's clock.
    std::optional<double> rate;
    std::deque<Reading> readings;  // They belong to the last of `times_`.

    void Add(Instant time, const mirror::Status& status);
  };

  mutable std::mutex mutex_;
  std::deque<Instant> times_;
  std::map<std::string, Track> tracks_;
};

}  // namespace tarn::console
