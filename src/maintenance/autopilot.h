#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "maintenance/tender.h"

namespace tarn::maintenance {

// A table that a running job writes.
struct JobTable {
  iceberg::TableName name;
  bool by_default = true;  // Whether to maintain it if its properties do not say.
  Preview preview;         // May be empty. It is called on another thread, even after the job ends.
};

// Keeps tidy the tables of this process's jobs and, if `opted_in`, all others whose owners ask for
// it. Beside jobs it works on one table at a time, on half of the cores, at a low priority.
class Autopilot {
 public:
  Autopilot(const catalog::Lake& lake, bool opted_in);

  // Replaces the job's tables. Safe from any thread.
  void SetTables(const std::string& job, std::vector<JobTable> tables);
  // Whether any table that no running job writes asks for maintenance.
  bool FindOptedIn();

  // Call one of these. The first works in the background until it is stopped or destroyed. The
  // second does all that is due now. What fails is logged, and tried again in time.
  void Start(const std::stop_token& stop);
  void RunOnce(const std::stop_token& stop);

 private:
  std::vector<JobTable> Tables();
  void Tend(const std::stop_token& stop);
  void DeleteFiles(const std::stop_token& stop);

  const catalog::Lake lake_;
  const bool opted_in_;
  std::mutex mutex_;
  std::map<std::string, std::vector<JobTable>> by_job_;
  std::vector<JobTable> others_;
  std::map<iceberg::TableName, Tender> tenders_;
  std::vector<std::jthread> threads_;
};

}  // namespace tarn::maintenance
