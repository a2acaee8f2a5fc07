#include "source/mysql/server.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include "base/hex.h"
#include "source/mysql/bytes.h"

namespace tarn::source::mysql {
namespace {

// The server lists each as "number#thread", after its UUID.
std::set<std::string> ListOwnedGtids(Connection& connection) {
  std::string text = connection.Value("SELECT @@global.gtid_owned");
  std::ranges::replace(text, ',', ':');
  std::set<std::string> owned;
  for (const auto piece : std::views::split(text, ':')) {
    if (std::ranges::count(piece, '#') > 0) owned.emplace(piece.begin(), piece.end());
  }
  return owned;
}

}  // namespace

Settings::Settings(Connection& connection) {
  for (Row& row :
       connection.Query("SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format', "
                        "'binlog_row_image', 'binlog_row_metadata', 'gtid_mode', 'server_uuid', "
                        "'lower_case_table_names', 'log_slave_updates', 'log_replica_updates', "
                        "'binlog_expire_logs_seconds', 'binlog_expire_logs_auto_purge', "
                        "'innodb_native_foreign_keys')")) {
    values_[row[0]] = std::move(row[1]);
  }
}

std::string Settings::operator[](const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

Duration Settings::retention() const {
  if ((*this)["binlog_expire_logs_auto_purge"] == "OFF") return {};
  return std::chrono::seconds(ToInteger((*this)["binlog_expire_logs_seconds"]));
}

Row ReadLogStatus(Connection& connection) {
  const std::vector<Row> rows = connection.Query(
      connection.version() >= 80200 ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty()) throw Error(Code::kInvalid, "the server's binary log is off");
  return rows[0];
}

FilePoint ReadHead(Connection& connection) {
  const Row status = ReadLogStatus(connection);
  return {status[0], static_cast<uint64_t>(ToInteger(status[1]))};
}

std::vector<FilePoint> ListFiles(Connection& connection) {
  std::vector<FilePoint> files;
  for (const Row& row : connection.Query("SHOW BINARY LOGS")) {
    files.push_back({row[0], static_cast<uint64_t>(ToInteger(row[1]))});
  }
  return files;
}

// A transaction owns its GTID from before it is logged until it is visible.
void AwaitCommits(Connection& connection) {
  constexpr int kTries = 1000;
  std::set<std::string> awaited = ListOwnedGtids(connection);
  for (int i = 0; !awaited.empty(); ++i) {
    if (i == kTries) throw Error(Code::kUnavailable, "a commit of the source is taking too long");
    connection.Query("DO SLEEP(0.01)");
    const std::set<std::string> owned = ListOwnedGtids(connection);
    std::erase_if(awaited, [&](const std::string& gtid) { return !owned.contains(gtid); });
  }
}

std::unique_ptr<Charsets> ReadCharsets(Connection& connection, const Address& address,
                                       const std::stop_token& stop) {
  static constexpr size_t kAskedAtOnce = 500;
  std::map<uint32_t, Collation> collations;
  for (const Row& row : connection.Query(
           "SELECT id, collation_name, character_set_name FROM information_schema.collations")) {
    collations[ToInteger(row[0])] = {row[1], row[2]};
  }
  struct Asker {
    std::mutex mutex;
    std::optional<Connection> connection;
  };
  const auto ask = [address, stop, asker = std::make_shared<Asker>()](
                       const std::string& charset, const std::vector<std::string>& characters) {
    const std::scoped_lock lock(asker->mutex);
    if (!asker->connection) asker->connection.emplace(address, stop);
    std::vector<std::string> meanings;
    while (meanings.size() < characters.size()) {
      std::string sql;
      for (const auto& character :
           characters | std::views::drop(meanings.size()) | std::views::take(kAskedAtOnce)) {
        sql += Format("{} CONVERT(CONVERT(x'{}' USING {}) USING utf8mb4) AS c",
                      sql.empty() ? "SELECT" : ",", EncodeHex(character), QuoteName(charset));
      }
      std::ranges::copy(asker->connection->Query(sql).at(0), std::back_inserter(meanings));
    }
    return meanings;
  };
  return std::make_unique<Charsets>(std::move(collations), ask);
}

}  // namespace tarn::source::mysql
