#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"

namespace tarn::state {

// A pin or a lock. It lasts until it is destroyed or its process ends.
class Hold {
 public:
  virtual ~Hold() = default;
};

// In place of a snapshot's id, it pins all of a table's snapshots.
inline constexpr int64_t kEverySnapshot = -1;

// A file that no snapshot needs, and that readers who started earlier may still open.
struct DoomedFile {
  std::string table_uuid;
  std::string url;
  int64_t size_bytes = 0;  // 0 if unknown.
  Instant due;
};

// One step of maintenance that changed something or failed.
struct MaintenanceRecord {
  Instant time;  // When it ended.
  std::string table_name;
  std::string action;  // The name of the procedure that does the same.
  bool automatic = false;
  Duration duration{};
  int64_t files_removed = 0;
  int64_t files_added = 0;
  int64_t bytes_removed = 0;
  int64_t bytes_added = 0;
  std::string error;
};

// What maintenance remembers and shares. Tables go by their UUIDs, which survive a rename. Safe
// from any thread and between processes.
class Upkeep {
 public:
  virtual ~Upkeep() = default;

  // Keeps the snapshot from expiry. It is cheap enough for every query. An expiry that had looked
  // already may still take it. It never fails: where the kernel has no lock to give, it pins
  // nothing.
  virtual std::unique_ptr<Hold> Pin(const std::string& table_uuid, int64_t snapshot_id) = 0;
  // Replaces the pins of `holder`, by table. They outlast their process, but not `term`.
  virtual void LeasePins(const std::string& holder, const std::multimap<std::string, int64_t>& pins,
                         Duration term) = 0;
  virtual std::set<int64_t> ListPins(const std::string& table_uuid) = 0;

  // Null if `name` is held, even by this thread. Nothing that is stored may rest on it.
  virtual std::unique_ptr<Hold> TryLock(const std::string& name) = 0;

  // Durable on return. A file that is listed already keeps its time.
  virtual void Doom(const std::vector<DoomedFile>& files) = 0;
  // The earliest first. An empty `table_uuid` stands for every table.
  virtual std::vector<DoomedFile> ListDoomed(const std::string& table_uuid, Instant due_by,
                                             size_t limit) = 0;
  virtual void ForgetDoomed(const std::vector<std::string>& urls) = 0;
  virtual std::vector<std::string> ListTablesWithDoomed(Instant due_by) = 0;

  // How far some step has got with a table, in its own words.
  virtual std::optional<std::string> FindMark(const std::string& table_uuid,
                                              const std::string& name) = 0;
  virtual void SetMark(const std::string& table_uuid, const std::string& name,
                       const std::string& value) = 0;
  virtual void ForgetTable(const std::string& table_uuid) = 0;  // Its files, marks and last runs.

  // When a rare step, such as a search for orphans, last ran.
  virtual std::optional<Instant> LastRun(const std::string& table_uuid,
                                         const std::string& action) = 0;
  virtual void SetLastRun(const std::string& table_uuid, const std::string& action,
                          Instant time) = 0;

  virtual void AddRecord(const MaintenanceRecord& record) = 0;  // The newest 10,000 are kept.
  virtual std::vector<MaintenanceRecord> ListRecords() = 0;     // Oldest first.
};

}  // namespace tarn::state
