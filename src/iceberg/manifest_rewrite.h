#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "iceberg/change.h"
#include "iceberg/manifest.h"

namespace tarn::iceberg {

struct ManifestRewriteOptions {
  TableName table;
  // Of the main branch. Each becomes part of new ones that have its spec and its kind of content.
  std::vector<ManifestFile> manifests;
  // The partition fields to cluster entries by. Empty: all of each spec's, in order.
  std::vector<table::FieldId> sort_by;
  int64_t memory_bytes = 0;
  std::stop_token stop;
};

// A `replace` snapshot with the same files in other manifests. It conflicts with a commit that has
// rewritten one of the old ones.
class ManifestRewrite final : public Change {
 public:
  // Writes the new manifests. Each one's URL joins `written` beforehand.
  ManifestRewrite(const storage::Env& env, const Metadata& base, ManifestRewriteOptions options,
                  std::vector<std::string>& written);

  const std::vector<ManifestFile>& created() const { return created_; }

  const TableName& table() const override { return options_.table; }
  void CheckConflicts(const storage::Env& env, const Metadata* latest) const override;
  TableCommit Prepare(const storage::Env& env, const Metadata* latest,
                      std::vector<std::string>& written) const override;
  bool IsIn(const Metadata& latest) const override;

 private:
  [[noreturn]] void Conflict() const;

  ManifestRewriteOptions options_;
  std::string uuid_;
  int32_t format_version_;
  SnapshotId snapshot_id_;
  std::vector<ManifestFile> created_;
};

}  // namespace tarn::iceberg
