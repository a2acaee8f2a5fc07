#include "source/mysql/prerequisites.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "base/units.h"

namespace tarn::source::mysql {
namespace {

// 'user'@'host'
std::string AccountOf(Connection& connection) {
  const std::string account = connection.Value("SELECT CURRENT_USER()");
  const size_t at = account.rfind('@');
  return QuoteText(account.substr(0, at)) + '@' + QuoteText(account.substr(at + 1));
}

bool IsAllowed(Connection& connection, const std::string& statement) {
  try {
    connection.Query(statement);
  } catch (const Error& error) {
    return error.code() != Code::kDenied;
  }
  return true;
}

bool MayLock(Connection& connection) {
  return std::ranges::any_of(connection.Query("SHOW GRANTS"), [](const Row& row) {
    const std::string privileges = row[0].substr(0, row[0].find(" ON "));
    return privileges.find("LOCK TABLES") != std::string::npos ||
           privileges.ends_with("ALL PRIVILEGES");
  });
}

bool Lists(const std::string& list, const std::string& name) {
  return std::ranges::any_of(std::views::split(list, ','),
                             [&](const auto& item) { return std::ranges::equal(item, name); });
}

void CheckLog(Connection& connection, const Settings& settings, Inspection& inspection) {
  const LogFilter filter(connection, settings);
  std::set<std::string> problems;
  for (const TableInfoPtr& table : inspection.tables)
    problems.insert(filter.ProblemOf(table->schema));
  problems.erase("");
  inspection.prerequisites.Add(
      {"The log leaves none of these tables out", {problems.begin(), problems.end()}});
}

void CheckLocking(Connection& connection, const Settings& settings, const std::string& grant,
                  CopyLock copy_lock, Inspection& inspection) {
  constexpr const char* kName = "The tables can be copied as of one moment";
  if (copy_lock == CopyLock::kNever) {
    return inspection.prerequisites.Need(
        kName, settings.has_gtids(),
        "a copy without locks needs gtid_mode = ON; turn that on, or leave copy_lock at auto");
  }
  const bool may_lock = MayLock(connection);
  const bool must_lock = !settings.has_gtids() || copy_lock == CopyLock::kAlways;
  inspection.prerequisites.Need(kName, may_lock || !must_lock,
                                "a copy has to lock the tables for a moment; run " + grant);
  if (!may_lock && !must_lock) {
    inspection.notices.push_back(
        "VERIFY MIRROR, and the copy of a table with no key, need a moment with no commit on the "
        "server, or else a brief lock; for that, run " +
        grant);
  }
}

}  // namespace

LogFilter::LogFilter(Connection& connection, const Settings& settings)
    : status_(ReadLogStatus(connection)),
      is_silent_replica_(
          (settings["log_replica_updates"] == "OFF" || settings["log_slave_updates"] == "OFF") &&
          !connection
               .Query(connection.version() >= 80022 ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS")
               .empty()) {}

std::string LogFilter::ProblemOf(const std::string& schema) const {
  if (is_silent_replica_) {
    return "the server is a replica that does not log what it applies; set log_replica_updates = "
           "ON and restart it";
  }
  if (status_[2].empty() ? !Lists(status_[3], schema) : Lists(status_[2], schema)) return "";
  return Format(
      "the binary log leaves out database {}; remove binlog-do-db and binlog-ignore-db from the "
      "server's options and restart it",
      schema);
}

Prerequisites CheckSettings(const Settings& settings) {
  Prerequisites found;
  found.Need(
      "The server keeps a log of changes", settings["log_bin"] == "ON",
      "log_bin is OFF; remove skip-log-bin from the server's options and restart it (on RDS: "
      "turn on automated backups)");
  for (const auto& [sentence, name, wanted] :
       {std::tuple("The log holds each changed row", "binlog_format", "ROW"),
        {"The log holds whole rows", "binlog_row_image", "FULL"},
        {"The log names the columns", "binlog_row_metadata", "FULL"}}) {
    found.Need(
        sentence, settings[name] == wanted,
        Format("{0} is {1} and must be {2}; run SET PERSIST {0} = '{2}', and have the "
               "application connect again (on RDS and Aurora: set it in the parameter group)",
               name, settings[name], wanted));
  }
  return found;
}

void CheckServer(Connection& connection, const Address& address, CopyLock copy_lock,
                 Inspection& inspection) {
  const Settings settings(connection);
  const std::string account = AccountOf(connection);
  const std::string scope = address.database.empty() ? "*.*" : QuoteName(address.database) + ".*";
  Prerequisites& found = inspection.prerequisites = CheckSettings(settings);
  const auto require = [&](const char* sentence, const char* privilege, const char* statement) {
    const bool allowed = IsAllowed(connection, statement);
    found.Need(sentence, allowed,
               Format("user {0} lacks the privilege {1}; run GRANT {1} ON *.* TO {0}", account,
                      privilege));
    return allowed;
  };
  require("The user may read the log", "REPLICATION SLAVE", "SHOW BINLOG EVENTS LIMIT 0");
  if (require("The user may list the log's files", "REPLICATION CLIENT", "SHOW BINARY LOGS") &&
      settings["log_bin"] == "ON") {
    CheckLog(connection, settings, inspection);
  }
  found.Need(
      "The user may read the database",
      !inspection.tables.empty() || address.database.empty() ||
          IsAllowed(connection, "SHOW TABLES FROM " + QuoteName(address.database)),
      Format("user {0} cannot read the database; run GRANT SELECT ON {1} TO {0}", account, scope));
  CheckLocking(connection, settings, Format("GRANT LOCK TABLES ON {} TO {}", scope, account),
               copy_lock, inspection);
  if (!settings.has_gtids()) {
    inspection.notices.emplace_back(
        "gtid_mode is not ON, so a failover will copy every table again");
  }
  if (const Duration kept = settings.retention();
      kept > Duration() && kept < std::chrono::days(1)) {
    inspection.notices.push_back(
        Format("the server keeps its binary log for only {}; a mirror that is stopped for longer "
               "copies every table again (see binlog_expire_logs_seconds)",
               FormatDuration(kept)));
  }
}

}  // namespace tarn::source::mysql
