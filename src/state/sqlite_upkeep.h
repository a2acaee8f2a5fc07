#pragma once

#include <filesystem>

#include "db/connection.h"
#include "state/pins.h"
#include "state/upkeep.h"

namespace tarn::state {

// The tables that maintenance keeps. Locks are on bytes of `lock_file`, beyond those of any job,
// and pins on its folder. Both connections must outlive it.
class SqliteUpkeep final : public Upkeep {
 public:
  SqliteUpkeep(db::Connection& reader, db::Connection& writer,
               const std::filesystem::path& lock_file)
      : reader_(reader), writer_(writer), lock_file_(lock_file), pins_(lock_file.parent_path()) {}

  std::unique_ptr<Hold> Pin(const std::string& table_uuid, int64_t snapshot_id) override;
  void LeasePins(const std::string& holder, const std::multimap<std::string, int64_t>& pins,
                 Duration term) override;
  std::set<int64_t> ListPins(const std::string& table_uuid) override;
  std::unique_ptr<Hold> TryLock(const std::string& name) override;

  void Doom(const std::vector<DoomedFile>& files) override;
  std::vector<DoomedFile> ListDoomed(const std::string& table_uuid, Instant due_by,
                                     size_t limit) override;
  void ForgetDoomed(const std::vector<std::string>& urls) override;
  std::vector<std::string> ListTablesWithDoomed(Instant due_by) override;

  std::optional<std::string> FindMark(const std::string& table_uuid,
                                      const std::string& name) override;
  void SetMark(const std::string& table_uuid, const std::string& name,
               const std::string& value) override;
  void ForgetTable(const std::string& table_uuid) override;
  std::optional<Instant> LastRun(const std::string& table_uuid, const std::string& action) override;
  void SetLastRun(const std::string& table_uuid, const std::string& action, Instant time) override;

  void AddRecord(const MaintenanceRecord& record) override;
  std::vector<MaintenanceRecord> ListRecords() override;

 private:
  db::Connection& reader_;
  db::Connection& writer_;
  std::filesystem::path lock_file_;
  Pins pins_;
};

}  // namespace tarn::state
