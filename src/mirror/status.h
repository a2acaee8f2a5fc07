#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace tarn::mirror {

struct TableStatus {
  std::string name;     // "schema.table", as in the source.
  std::string state;    // copying, streaming, failed, or dropped (from the source).
  int64_t rows = 0;     // In the lake, or copied so far.
  double progress = 0;  // Of the copy, from 0 to 1.
  std::string error;
};

struct Status {
  std::string name;
  std::string source;  // With no password.
  std::string state;   // starting, copying, streaming, retrying, stopped or failed.
  std::string position;
  // The age of the oldest source change not yet committed. With no runner, or no connection, it is
  // the time since the lake was last known to be level. Absent before the first commit.
  std::optional<Duration> lag;
  int64_t retained_log_bytes = 0;  // What the source keeps for this mirror.
  int64_t changes = 0;             // Received since the runner started.
  int64_t table_commits = 0;       // Since the runner started.
  int64_t last_commit_us = 0;      // From taking the buffered changes to their commit.
  Instant started;                 // When the runner did.
  Instant updated;
  std::string error;  // The last one, until the mirror recovers.
  std::vector<TableStatus> tables;

  // True if the mirror is failed or retrying, or any table is failed.
  bool failing() const;
};

}  // namespace tarn::mirror
