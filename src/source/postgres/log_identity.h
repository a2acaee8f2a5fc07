#pragma once

#include <cstdint>
#include <string>

#include "source/postgres/connection.h"

namespace tarn::source::postgres {

// Which log a position belongs to.
struct LogIdentity {
  static LogIdentity Parse(const std::string& text);
  std::string ToString() const;

  std::string system;
  int64_t timeline = 0;
  std::string database;
  std::string publication;

  bool operator==(const LogIdentity& other) const = default;
};

// Whether the log `now`, which `replication` reaches, holds all that `before` had below `position`.
// That of a promoted standby does if it had received that much.
bool Continues(Connection& replication, const LogIdentity& now, const LogIdentity& before,
               Position position);

}  // namespace tarn::source::postgres
