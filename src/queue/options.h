#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "base/clock.h"

namespace tarn::queue {

// docs/queues.md describes them.
struct Options {
  enum class After : uint8_t { kKeep, kDelete, kMove, kTag };
  enum class Overwrite : uint8_t { kIgnore, kAppend, kReplace };

  bool ordered = false;
  Duration lookback{};
  std::string last_processed_path;
  Overwrite on_overwrite = Overwrite::kIgnore;
  int64_t retries = 10;

  int64_t files_at_once = 32;
  int64_t batch_files = 5'000;
  int64_t batch_bytes = int64_t{1} << 30;

  Duration min_poll = std::chrono::seconds(1);
  Duration max_poll = std::chrono::seconds(30);
  Duration poll_step = std::chrono::seconds(1);

  After after = After::kKeep;
  std::string move_prefix;
  std::string move_uri;
  std::string move_container;
  std::string tag_key;
  std::string tag_value;

  bool removes() const { return after == After::kDelete || after == After::kMove; }
};

std::string PlainName(const std::string& setting);  // Without ClickHouse's `s3queue_`.
bool IsNeedless(
    const std::string& plain_name);  // A knob of ClickHouse's that changes nothing here.

// By plain names. Throws for one that is unknown, or for values that do not go together.
Options ParseOptions(const std::map<std::string, std::string>& settings);

}  // namespace tarn::queue
