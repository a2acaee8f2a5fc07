#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/transaction.h"
#include "dynamic/input_change.h"
#include "dynamic/registry.h"
#include "dynamic/workbench.h"
#include "state/upkeep.h"

namespace tarn::dynamic {

// What all the refreshes from one instant share.
struct Round {
  const catalog::Lake& lake;
  engine::Engine& engine;
  std::stop_token stop;
  Instant time;  // No later than the scene.
  std::unique_ptr<Scene> scene;
  Fresh fresh;  // The dynamic tables that it has changed.
  std::vector<std::unique_ptr<state::Hold>> pins;
};

// One dynamic table's query, bound in a round. Making it reads no rows, and changes nothing.
class Refresh {
 public:
  // Stages a table with these columns, in place of any other of that name.
  using Define = std::function<void(catalog::Transaction&, const std::vector<table::Field>&)>;

  Refresh(Round& round, Entry entry);

  const Entry& entry() const { return entry_; }
  // The lake's tables that it reads as they now stand.
  std::map<TableName, iceberg::MetadataPtr> ReadsNow() const;
  bool IsDue() const;  // Whether Run() would change the table or its record.

  // These need the job's turn, from before the round began.
  void Run(bool full);
  void Create(const Define& define, const catalog::Precondition& precondition);

 private:
  bool Unchanged(const Progress& before) const;
  std::map<size_t, InputChange> FindChanges(const Progress& before);
  void WriteChanges(catalog::Transaction& transaction, const Progress& before);
  void WriteAll(catalog::Transaction& transaction);
  void Commit(catalog::Transaction& transaction, const catalog::Precondition& precondition);
  void Conclude(Record record);
  Duration PinTerm() const;

  Round& round_;
  const catalog::Lake& lake_;
  Entry entry_;
  Workbench bench_;
  std::string query_;
  engine::Plan plan_;
  std::vector<IcebergTable> inputs_;
  Progress progress_;  // What it will be.
};

}  // namespace tarn::dynamic
