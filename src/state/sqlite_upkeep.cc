#include "state/sqlite_upkeep.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "state/job_lock.h"

namespace tarn::state {
namespace {

constexpr int64_t kMaxRecords = 10'000;
constexpr int64_t kFirstLockByte = int64_t{1} << 62;
constexpr const char* kLastRunPrefix = "last run of ";
constexpr const char* kSelectMark =
    "SELECT value FROM tarn_table_marks WHERE table_uuid = ? AND name = ?";
constexpr const char* kInsertMark = "INSERT OR REPLACE INTO tarn_table_marks VALUES (?, ?, ?)";

struct NamedLock final : Hold {
  explicit NamedLock(JobLock lock) : lock(std::move(lock)) {}

  JobLock lock;
};

int64_t Micros(Instant time) { return time.time_since_epoch().count(); }
Instant TimeOf(const db::Value& micros) { return Instant(Duration(micros.integer())); }

}  // namespace

std::unique_ptr<Hold> SqliteUpkeep::Pin(const std::string& table_uuid, int64_t snapshot_id) {
  return pins_.Add(table_uuid, snapshot_id);
}

void SqliteUpkeep::LeasePins(const std::string& holder,
                             const std::multimap<std::string, int64_t>& pins, Duration term) {
  const int64_t seconds = std::chrono::ceil<std::chrono::seconds>(term).count();
  writer_.Transact([&] {
    writer_.Execute("DELETE FROM tarn_pins WHERE holder = ? OR until_s <= unixepoch()", {holder});
    for (const auto& [table_uuid, snapshot_id] : pins) {
      writer_.Execute("INSERT OR IGNORE INTO tarn_pins VALUES (?, ?, ?, unixepoch() + ?)",
                      {table_uuid, snapshot_id, holder, seconds});
    }
  });
}

// A holder keeps the kernel's pin until it has stored its own, so those are looked at first.
std::set<int64_t> SqliteUpkeep::ListPins(const std::string& table_uuid) {
  std::set<int64_t> pins = pins_.List(table_uuid);
  for (const db::Row& row : reader_.Query(
           "SELECT snapshot_id FROM tarn_pins WHERE table_uuid = ? AND until_s > unixepoch()",
           {table_uuid})) {
    pins.insert(row[0].integer());
  }
  return pins;
}

std::unique_ptr<Hold> SqliteUpkeep::TryLock(const std::string& name) {
  const auto hash = static_cast<int64_t>(XXH3_64bits(name.data(), name.size()) >> 3);
  JobLock lock(lock_file_, kFirstLockByte + hash);
  if (!lock.TryLock()) return nullptr;
  return std::make_unique<NamedLock>(std::move(lock));
}

void SqliteUpkeep::Doom(const std::vector<DoomedFile>& files) {
  if (files.empty()) return;
  writer_.Transact([&] {
    for (const DoomedFile& file : files) {
      writer_.Execute("INSERT OR IGNORE INTO tarn_doomed_files VALUES (?, ?, ?, ?)",
                      {file.url, file.table_uuid, file.size_bytes, Micros(file.due)});
    }
  });
}

std::vector<DoomedFile> SqliteUpkeep::ListDoomed(const std::string& table_uuid, Instant due_by,
                                                 size_t limit) {
  const std::string sql =
      std::string("SELECT table_uuid, url, size_bytes, due_us FROM tarn_doomed_files WHERE ") +
      (table_uuid.empty() ? "''" : "table_uuid") +
      " = ? AND due_us <= ? ORDER BY due_us, rowid LIMIT ?";
  const auto most = static_cast<int64_t>(std::min<size_t>(limit, INT64_MAX));
  std::vector<DoomedFile> files;
  for (const db::Row& row : reader_.Query(sql, {table_uuid, Micros(due_by), most})) {
    files.push_back({row[0].text(), row[1].text(), row[2].integer(), TimeOf(row[3])});
  }
  return files;
}

void SqliteUpkeep::ForgetDoomed(const std::vector<std::string>& urls) {
  if (urls.empty()) return;
  writer_.Transact([&] {
    for (const std::string& url : urls) {
      writer_.Execute("DELETE FROM tarn_doomed_files WHERE url = ?", {url});
    }
  });
}

// It hops from table to table in the index, where DISTINCT would read an entry for every file.
std::vector<std::string> SqliteUpkeep::ListTablesWithDoomed(Instant due_by) {
  std::vector<std::string> tables;
  for (std::string after;;) {
    const std::vector<db::Row> rows = reader_.Query(
        "SELECT table_uuid, due_us FROM tarn_doomed_files WHERE table_uuid > ? "
        "ORDER BY table_uuid, due_us LIMIT 1",
        {after});
    if (rows.empty()) return tables;
    after = rows[0][0].text();
    if (TimeOf(rows[0][1]) <= due_by) tables.push_back(after);
  }
}

std::optional<std::string> SqliteUpkeep::FindMark(const std::string& table_uuid,
                                                  const std::string& name) {
  const std::vector<db::Row> rows = reader_.Query(kSelectMark, {table_uuid, name});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0].text());
}

void SqliteUpkeep::SetMark(const std::string& table_uuid, const std::string& name,
                           const std::string& value) {
  writer_.Execute(kInsertMark, {table_uuid, name, value});
}

void SqliteUpkeep::ForgetTable(const std::string& table_uuid) {
  writer_.Transact([&] {
    writer_.Execute("DELETE FROM tarn_doomed_files WHERE table_uuid = ?", {table_uuid});
    writer_.Execute("DELETE FROM tarn_table_marks WHERE table_uuid = ?", {table_uuid});
  });
}

std::optional<Instant> SqliteUpkeep::LastRun(const std::string& table_uuid,
                                             const std::string& action) {
  const auto rows = reader_.Query(kSelectMark, {table_uuid, kLastRunPrefix + action});
  return rows.empty() ? std::nullopt : std::optional(TimeOf(rows[0][0]));
}

void SqliteUpkeep::SetLastRun(const std::string& table_uuid, const std::string& action,
                              Instant time) {
  writer_.Execute(kInsertMark, {table_uuid, kLastRunPrefix + action, Micros(time)});
}

void SqliteUpkeep::AddRecord(const MaintenanceRecord& record) {
  writer_.Transact([&] {
    writer_.Execute("INSERT INTO tarn_maintenance_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    {Micros(record.time), record.table_name, record.action,
                     record.automatic ? 1 : 0, record.duration.count(), record.files_removed,
                     record.files_added, record.bytes_removed, record.bytes_added, record.error});
    writer_.Execute("DELETE FROM tarn_maintenance_log WHERE id <= last_insert_rowid() - ?",
                    {kMaxRecords});
  });
}

std::vector<MaintenanceRecord> SqliteUpkeep::ListRecords() {
  std::vector<MaintenanceRecord> records;
  for (const db::Row& row :
       reader_.Query("SELECT time_us, table_name, action, automatic, duration_us, files_removed, "
                     "files_added, bytes_removed, bytes_added, error FROM tarn_maintenance_log "
                     "ORDER BY id")) {
    records.push_back({TimeOf(row[0]), row[1].text(), row[2].text(), row[3].integer() != 0,
                       Duration(row[4].integer()), row[5].integer(), row[6].integer(),
                       row[7].integer(), row[8].integer(), row[9].text()});
  }
  return records;
}

}  // namespace tarn::state
