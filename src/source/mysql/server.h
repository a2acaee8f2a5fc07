#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/connector.h"
#include "source/mysql/charsets.h"
#include "source/mysql/connection.h"
#include "source/mysql/place.h"

namespace tarn::source::mysql {

// What the server's global variables say.
class Settings {
 public:
  explicit Settings(Connection& connection);

  std::string operator[](const std::string& name) const;  // Empty if this version lacks it.
  bool has_gtids() const { return (*this)["gtid_mode"] == "ON"; }
  bool folds_names() const { return (*this)["lower_case_table_names"] != "0"; }
  bool logs_cascades() const { return (*this)["innodb_native_foreign_keys"] == "OFF"; }  // 9.6.
  Duration retention() const;  // Of its log. 0: for ever.

 private:
  std::map<std::string, std::string> values_;
};

// Its file, its offset, and the lists of databases that it is limited to and leaves out.
Row ReadLogStatus(Connection& connection);
// Where the log ends. Not all of it need be visible to a query yet.
FilePoint ReadHead(Connection& connection);
std::vector<FilePoint> ListFiles(Connection& connection);  // Each at its end, the oldest first.
// Waits until all that the log holds is visible. It needs GTIDs.
void AwaitCommits(Connection& connection);

// It keeps a connection of its own, from when it first needs one.
std::unique_ptr<Charsets> ReadCharsets(Connection& connection, const Address& address,
                                       const std::stop_token& stop);

}  // namespace tarn::source::mysql
