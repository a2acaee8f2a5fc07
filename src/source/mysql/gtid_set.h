#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tarn::source::mysql {

struct Gtid {
  std::string origin;  // A UUID's 16 bytes, and then its tag, if it has one.
  int64_t number = 0;
};

// Global transaction ids, holes and all.
class GtidSet {
 public:
  static GtidSet Parse(std::string_view text);  // Throws Code::kCorrupt.

  void Add(const Gtid& gtid) { Add(gtid.origin, gtid.number, gtid.number + 1); }
  bool Contains(const Gtid& gtid) const {
    return Contains(gtid.origin, gtid.number, gtid.number + 1);
  }
  bool Contains(const GtidSet& other) const;

  std::string ToString() const;
  std::string Encode() const;  // For the command that asks for the log.

 private:
  void Add(const std::string& origin, int64_t first, int64_t end);
  bool Contains(const std::string& origin, int64_t first, int64_t end) const;

  std::map<std::string, std::map<int64_t, int64_t>> runs_;  // By origin, from firsts to ends.
};

}  // namespace tarn::source::mysql
