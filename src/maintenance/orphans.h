#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/table_commit.h"
#include "storage/object_store.h"

namespace tarn::maintenance {

enum class PrefixMismatch : uint8_t { kError, kIgnore, kDelete };

struct OrphanOptions {
  std::optional<Instant> older_than;  // Absent: three days ago.
  bool force = false;  // Allows a time less than 24 hours ago, and a location elsewhere.
  std::optional<std::string> location;  // Absent: the table's.
  bool include_foreign = false;         // Files that are no table's files go too.
  std::map<std::string, std::string> equal_schemes;
  std::map<std::string, std::string> equal_authorities;
  PrefixMismatch prefix_mismatch = PrefixMismatch::kError;
  std::optional<std::vector<storage::ObjectInfo>> listing;  // In place of the store's.
  size_t max_concurrent_deletes = 0;                        // 0: the usual number.
  bool dry_run = false;
  std::stop_token stop;
};

struct OrphanResult {
  std::vector<storage::ObjectInfo> removed;
  std::vector<storage::ObjectInfo> foreign;  // Kept.
  std::string caution;  // Why files were spared that `older_than` alone would not spare, or empty.
};

// Safe beside writers. It deletes nothing unless it can account for all that it finds.
OrphanResult RemoveOrphanFiles(const catalog::Lake& lake, const iceberg::TableName& table,
                               const OrphanOptions& options);

}  // namespace tarn::maintenance
