#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <roaring/roaring64map.hh>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/transaction.h"
#include "iceberg/snapshot_change.h"
#include "iceberg/table.h"

namespace tarn::dml {

// The rows that one statement deletes from one file.
struct FileDeletes {
  table::ScanTask task;
  roaring::Roaring64Map positions;
  bool whole = false;  // All of them, whatever `positions` holds.
};

// The head of a branch as a transaction sees it, with a record of what one statement plans on it
// and deletes from it. Safe from any thread.
//
// Row ids that the transaction itself gave out change if its commit is replayed, so they must not
// be copied into a file. Tasks that would inherit such ids have no first_row_id.
class Target final : public table::Table {
 public:
  // Code::kNotFound if there is no such table or branch.
  Target(catalog::Transaction& transaction, const catalog::TableName& name,
         const std::string& branch);

  const table::Schema& schema() const override { return table_.schema(); }
  std::string Identity() const override { return identity_; }
  std::optional<int64_t> EstimateRows() const override { return table_.EstimateRows(); }
  // Leaves out the files that are deleted whole.
  std::vector<table::ScanTask> PlanScan(const table::Predicate& filter) const override;
  bool MustMatch(const table::Predicate& filter, const table::ScanTask& task) const override {
    return table_.MustMatch(filter, task);
  }
  bool HasLineage() const override { return table_.HasLineage(); }
  std::optional<int64_t> CountFiles() const override { return table_.CountFiles(); }

  const iceberg::Table& base() const { return table_; }  // With nothing deleted.
  const iceberg::Metadata& metadata() const { return table_.metadata(); }

  // `file` is the path_in_deletes() of a planned task. The rest is as in table::RowChange.
  void Delete(std::string_view file, std::span<const int64_t> positions, std::span<bool> repeated);
  void DeleteFile(std::string_view file);
  void DeleteAll();

  // For when all deleting is done.
  bool all_deleted() const { return all_deleted_; }
  std::vector<FileDeletes> TakeDeletes();
  // With the filters that were planned, and no conflicts turned on.
  iceberg::ReadSet Read() const;

 private:
  struct Planned {
    FileDeletes deletes;
    std::mutex mutex;
  };

  Planned& Find(std::string_view file);

  iceberg::Table table_;
  iceberg::MetadataPtr committed_;  // Null if the transaction made the table.
  std::string identity_;

  mutable std::mutex mutex_;
  mutable std::vector<table::Predicate> filters_;
  mutable std::map<std::string, Planned, std::less<>> planned_;
  bool all_deleted_ = false;
};

}  // namespace tarn::dml
