#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "iceberg/change.h"
#include "table/data_file.h"
#include "table/predicate.h"

namespace tarn::iceberg {

struct NewTable {
  std::string location;
  table::Schema schema;                          // Its field ids are kept.
  std::vector<PartitionField> partition_fields;  // They become spec 0.
  int32_t format_version = kFormatVersion;
};

// The state that the caller takes the branch to be in.
struct ExpectedHead {
  std::optional<SnapshotId> snapshot_id;  // Absent: the table has no snapshot.
};

// What a statement read, and so which commits that came between conflict with it. The rules are
// those of Iceberg Java. A file that the edit removes, or deletes rows from, must always be live
// still, and a data file that it removes or gives a deletion vector must have gained no deletes.
struct ReadSet {
  std::optional<SnapshotId> since;  // The branch's head when the transaction began, if it had one.
  std::set<SnapshotId> own;         // Of earlier statements of the transaction: never a conflict.
  int32_t schema_id = 0;            // Of `filter`, and of the rows that were written.
  table::Predicate filter;
  // If set, only files in these partitions of the spec `spec_id` match, and all of other specs.
  std::optional<std::vector<std::vector<table::Literal>>> partitions;
  int32_t spec_id = 0;
  bool no_new_data = false;     // Rows that may match `filter`.
  bool no_new_deletes = false;  // Deletes, of rows or whole files, that may match it.
};

// All that one new snapshot does. It may add no file at all.
struct SnapshotEdit {
  TableName table;
  SnapshotId snapshot_id{};         // From NewSnapshotId().
  std::string branch{kMainBranch};  // Any other must exist.
  std::string operation;            // If empty, it follows from what is added and removed.

  std::optional<NewTable> create;  // Code::kExists if the table is there.
  // Becomes current. Its field ids are kept: those of new columns should be above the table's
  // last_column_id. Unless all files are removed, the old ones must fit it: Code::kInvalid.
  std::optional<table::Schema> schema;
  std::optional<PartitionSpec> spec;  // Becomes the default. Its id is its own or a new one.
  // The data and delete files that the table has when the edit commits, whoever added them.
  bool remove_all_files = false;
  // Data files, and position delete files, which may name data files added here.
  // A deletion vector holds all of its data file's deleted positions, and takes the place of that
  // file's older vector or of position delete files that name it alone.
  std::vector<table::DataFile> added_files;
  // For added files that stand for older ones: their data sequence numbers, by path.
  std::map<std::string, int64_t> sequence_numbers;
  // By recorded path. Delete files that name only one of these go with it.
  std::vector<table::DataFile> removed_data_files;
  // Position delete files whose contents are in `added_files` too. One that is gone already is no
  // conflict, unless new deletes are.
  std::vector<table::DataFile> removed_delete_files;
  std::optional<ReadSet> read;

  Properties summary;  // Beside the standard entries.
  Properties set_properties;
  std::vector<std::string> remove_properties;

  // If set, any other head is Code::kConflict. If not, the edit goes on top of whatever is there.
  std::optional<ExpectedHead> expected;
  // Needed only without `expected`: the data files named by added delete files that have no
  // referenced_data_file. One that is no longer live is Code::kConflict.
  std::set<std::string> referenced_data_files;
};

class SnapshotChange : public Change {
 public:
  explicit SnapshotChange(SnapshotEdit edit);

  const TableName& table() const override { return edit_.table; }
  void CheckConflicts(const storage::Env& env, const Metadata* latest) const override;
  TableCommit Prepare(const storage::Env& env, const Metadata* latest,
                      std::vector<std::string>& written) const override;
  bool IsIn(const Metadata& latest) const override;

 private:
  SnapshotEdit edit_;
};

}  // namespace tarn::iceberg
