#pragma once

#include <string>
#include <vector>

#include "source/connector.h"
#include "source/mysql/server.h"

namespace tarn::source::mysql {

// Which databases' changes the server leaves out of its log. It needs REPLICATION CLIENT.
class LogFilter {
 public:
  LogFilter(Connection& connection, const Settings& settings);

  std::string ProblemOf(const std::string& schema) const;  // With its remedy. Empty if none.

 private:
  Row status_;
  bool is_silent_replica_;
};

// What a mirror needs of the server's settings.
Prerequisites CheckSettings(const Settings& settings);
// That, and what it needs of the user's grants and the log's filters for the tables of
// `inspection`.
void CheckServer(Connection& connection, const Address& address, CopyLock copy_lock,
                 Inspection& inspection);

}  // namespace tarn::source::mysql
