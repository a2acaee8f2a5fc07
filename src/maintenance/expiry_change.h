#pragma once

#include <string>

#include "catalog/lake.h"
#include "iceberg/change.h"
#include "iceberg/manifest_cache.h"
#include "maintenance/retention.h"

namespace tarn::maintenance {

// The commit of an expiry. It chooses afresh at each attempt, and writes no file. Its arguments
// must outlive it.
class ExpiryChange final : public iceberg::Change {
 public:
  ExpiryChange(const catalog::Lake& lake, const iceberg::TableName& table,
               const iceberg::Metadata& first, const ExpiryOptions& options);

  const iceberg::TableName& table() const override { return table_; }
  void CheckConflicts(const storage::Env& env, const iceberg::Metadata* latest) const override;
  iceberg::TableCommit Prepare(const storage::Env& env, const iceberg::Metadata* latest,
                               std::vector<std::string>& written) const override;
  // Also if someone else has done the same, or nothing is left to do.
  bool IsIn(const iceberg::Metadata& latest) const override;

  // The version that the last attempt started from, and what it chose. Null before the first.
  const iceberg::MetadataPtr& base() const { return base_; }
  const Expired& expired() const { return expired_; }
  bool TakesPinned() const;  // By the pins as they are now.

 private:
  Expired Choose(const iceberg::Metadata& latest) const;

  const catalog::Lake& lake_;
  const iceberg::TableName& table_;
  const ExpiryOptions& options_;
  std::string key_;
  Instant now_;
  mutable iceberg::ManifestCache lists_;
  mutable iceberg::MetadataPtr base_;
  mutable Expired expired_;
};

}  // namespace tarn::maintenance
