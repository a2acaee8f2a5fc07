#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace tarn::mirror {

struct TableStatus {
  std::string name;     // "schema.table", as in the source.
  std::string state;    // copying, streaming, paused, failed, or dropped (from the source).
  int64_t rows = 0;     // In the lake, or copied so far.
  double progress = 0;  // Of the copy, from 0 to 1.
  std::string error;
};

struct Status {
  std::string name;
  std::string source;  // With no password.
  std::string agent;   // That runs it, or empty.
  std::string state;   // starting, copying, streaming, paused, retrying, stopped or failed.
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
  std::string error;    // The last one, until the mirror recovers.
  std::string warning;  // Of a log that grows, or may soon be given up.
  std::vector<TableStatus> tables;

  // True if the mirror is failed or retrying, its agent is away, or any table has an error.
  bool failing() const;
};

// One table beside its source, at one position.
struct Verdict {
  std::string table;
  std::optional<int64_t> source_rows;
  std::optional<int64_t> lake_rows;  // Without those that are marked as deleted.
  bool ok = false;
  std::string sample;  // Of keys that differ.
  std::string note;
  std::string position;
};

}  // namespace tarn::mirror
