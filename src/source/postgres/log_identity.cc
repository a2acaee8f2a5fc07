#include "source/postgres/log_identity.h"

#include <sstream>

namespace tarn::source::postgres {

LogIdentity LogIdentity::Parse(const std::string& text) {
  LogIdentity log;
  std::string label;
  std::istringstream(text) >> label >> log.system >> label >> log.timeline >> label >>
      log.database >> label >> log.publication;
  return log;
}

std::string LogIdentity::ToString() const {
  return Format("system {} timeline {} database {} publication {}", system, timeline, database,
                publication);
}

bool Continues(Connection& replication, const LogIdentity& now, const LogIdentity& before,
               Position position) {
  LogIdentity promoted = before;
  promoted.timeline = now.timeline;
  if (promoted != now || now.timeline <= before.timeline) return before == now;
  // Each line has an earlier timeline, and where the next one left it.
  std::istringstream history(
      replication.Query(Format("TIMELINE_HISTORY {}", now.timeline)).Text(0, 1));
  for (std::string line; std::getline(history, line);) {
    int64_t timeline = 0;
    uint64_t high = 0;
    uint64_t low = 0;
    char slash = 0;
    std::istringstream(line) >> timeline >> std::hex >> high >> slash >> low;
    if (timeline == before.timeline) return position <= Position{(high << 32) | low};
  }
  return false;
}

}  // namespace tarn::source::postgres
