#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "source/mysql/gtid_set.h"
#include "source/source.h"

namespace tarn::source::mysql {

// A point in one server's binary log.
struct FilePoint {
  std::string file;
  uint64_t offset = 0;
  uint32_t created = 0;  // The file's own time, which tells it from another of its name.
};

uint64_t NumberOf(const std::string& file);  // 3 for binlog.000003

// Turns one server's points into positions. After a failover they start above the old server's.
struct Numbering {
  Position Of(const std::string& file, uint64_t offset) const;
  std::string ToString(Position position) const;  // As "file:offset".
  static Numbering After(Position position, const std::string& first_file);

  uint64_t base = 0;
  std::string first_file;
};

// What a bookmark holds beside its position, as versioned JSON.
struct Place {
  static Place Parse(const std::string& details);
  std::string Encode() const;

  Numbering numbering;
  // Where to read from: at the position, or before it if an XA transaction is still undecided.
  // With no file, the server finds the place by the GTIDs.
  FilePoint point;
  std::optional<GtidSet> gtids;  // All that is done with. Absent unless every transaction has one.
};

}  // namespace tarn::source::mysql
