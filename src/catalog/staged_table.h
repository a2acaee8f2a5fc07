#pragma once

#include <memory>
#include <string>
#include <vector>

#include "iceberg/change.h"

namespace tarn::catalog {

// All that a transaction does to one table, as one change. For one thread at a time.
class StagedTable final : public iceberg::Change {
 public:
  // `base` is the version that the transaction sees, or null.
  StagedTable(iceberg::TableName table, iceberg::MetadataPtr base);

  // Prepares `change` on top of the others. If it throws, nothing has changed.
  void Add(const storage::Env& env, std::unique_ptr<iceberg::Change> change);
  bool empty() const { return changes_.empty(); }
  const iceberg::MetadataPtr& staged() const { return staged_; }
  // What Add() wrote. The commit refers to these files only if it was not made again.
  const std::vector<std::string>& written() const { return written_; }
  bool made_again() const { return made_again_; }  // By the last Prepare().

  const iceberg::TableName& table() const override { return table_; }
  void CheckConflicts(const storage::Env& env, const iceberg::Metadata* latest) const override;
  iceberg::TableCommit Prepare(const storage::Env& env, const iceberg::Metadata* latest,
                               std::vector<std::string>& written) const override;
  bool IsIn(const iceberg::Metadata& latest) const override;

 private:
  std::vector<iceberg::TableCommit> MakeAgain(const storage::Env& env,
                                              const iceberg::Metadata* latest,
                                              std::vector<std::string>& written) const;

  iceberg::TableName table_;
  iceberg::MetadataPtr base_;
  iceberg::MetadataPtr staged_;
  std::vector<std::unique_ptr<iceberg::Change>> changes_;
  std::vector<iceberg::TableCommit> steps_;  // One for each change.
  std::vector<std::string> written_;
  mutable bool made_again_ = false;
};

}  // namespace tarn::catalog
