#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "catalog/transaction.h"
#include "table/row_change.h"

namespace tarn::dml {

// The old rows that an insert replaces.
struct Overwrite {
  // Only in the partitions that get new rows. An unpartitioned table is one partition.
  bool dynamic = false;
  // Else those with these values, NULL included, in these columns. None: every row.
  std::map<table::FieldId, table::Literal> values;
};

struct ChangeOptions {
  catalog::TableName table;
  std::string branch{iceberg::kMainBranch};
  table::Operation operation = table::Operation::kInsert;
  std::optional<Overwrite> overwrite;  // Only for an insert.
  std::filesystem::path spill_folder;  // It exists. Processes may share it.
  std::stop_token stop;                // Ends long work with Code::kCancelled.
  // Other statements may commit with this one, so what it read counts even if it changes nothing.
  bool in_transaction = false;
  iceberg::Properties summary;  // Of its snapshot, beside the standard entries.
};

// Changes an Iceberg table as its partitioning, sort order and `write.*` properties say, within
// the memory budget. It does no work until it is used. `transaction` must outlive it.
std::shared_ptr<table::RowChange> StartChange(catalog::Transaction& transaction,
                                              ChangeOptions options);

}  // namespace tarn::dml
