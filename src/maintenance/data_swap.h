#pragma once

#include <map>
#include <memory>
#include <vector>

#include "iceberg/change.h"
#include "iceberg/snapshot_change.h"
#include "maintenance/group.h"
#include "maintenance/inventory.h"
#include "maintenance/work.h"

namespace tarn::maintenance {

struct WrittenGroup {
  const Group* group = nullptr;
  std::unique_ptr<RowMap> rows;
};

struct SwapOptions {
  // New files take the sequence number of the snapshot that was read, so that equality deletes
  // which came since apply to them. Otherwise those are a conflict.
  bool keep_sequence_number = true;
  bool read_all_deletes = false;  // To find every one that dangles.
};

// The commit that puts rewritten data files in the place of their inputs, and drops the delete
// files that nothing needs any more. Each attempt carries the rows that were deleted meanwhile over
// to the new files. It needs no history: it compares each input's deletes with those that were
// read.
class DataSwap final : public iceberg::Change {
 public:
  // The groups are of `base`, and were read with `deletes`. All must outlive it.
  DataSwap(const Work& work, const Inventory& base, std::vector<WrittenGroup> groups,
           scan::PositionDeletes& deletes, SwapOptions options);

  const dml::DataFiles& new_files() const { return new_files_; }
  // Reads now what an attempt would have to, so that the commit itself is short.
  void Rehearse() const;
  const Tally& tally() const { return tally_; }  // Of the last attempt.

  const iceberg::TableName& table() const override { return work_.table; }
  void CheckConflicts(const storage::Env& env, const iceberg::Metadata* latest) const override;
  iceberg::TableCommit Prepare(const storage::Env& env, const iceberg::Metadata* latest,
                               std::vector<std::string>& written) const override;
  bool IsIn(const iceberg::Metadata& latest) const override;

 private:
  using Carried = std::map<const table::DataFile*, roaring::Roaring64Map>;

  [[noreturn]] void Conflict(const std::string& cause) const;
  iceberg::SnapshotEdit Plan(const iceberg::Metadata& latest, Carried& carried) const;
  void CheckEqualityDeletes(const Inventory& now, const Group& group, const table::ScanTask& read,
                            const table::ScanTask& current) const;

  const Work& work_;
  const Inventory& base_;
  std::vector<WrittenGroup> groups_;
  scan::PositionDeletes& deletes_;
  SwapOptions options_;
  iceberg::SnapshotId snapshot_id_;
  int64_t sequence_number_;  // Of the snapshot that was read.
  dml::DataFiles new_files_;
  mutable Tally tally_;
};

}  // namespace tarn::maintenance
