#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"

namespace tarn::maintenance {

struct ExpiryOptions {
  std::optional<Instant> older_than;   // Absent: by the table's properties.
  std::optional<int64_t> retain_last;  // The same.
  // A branch keeps no more than this many for their age alone.
  std::optional<int64_t> at_most;
  std::vector<iceberg::SnapshotId> snapshot_ids;  // These go too.
  bool clean_expired_metadata = false;            // Schemas and specs that nothing uses.
  // If set, files wait this long on the durable list, and so do old metadata files.
  std::optional<Duration> delete_delay;
  size_t max_concurrent_deletes = 0;  // 0: the usual number.
  bool dry_run = false;
  std::stop_token stop;
};

// What was deleted, or listed for deletion.
struct ExpiryResult {
  int64_t snapshots = 0;
  int64_t data_files = 0;
  int64_t position_delete_files = 0;
  int64_t equality_delete_files = 0;
  int64_t manifests = 0;
  int64_t manifest_lists = 0;
  int64_t statistics_files = 0;
  int64_t metadata_files = 0;
  int64_t bytes = 0;             // Of those whose size is recorded.
  int64_t pinned_snapshots = 0;  // They would have gone too.
  bool committed = false;        // The table has a new version.

  int64_t files() const {
    return data_files + position_delete_files + equality_delete_files + manifests + manifest_lists +
           statistics_files + metadata_files;
  }
};

// Commits first, and then deletes what no branch, tag or pin reaches in a fresh load.
// Code::kDenied if the table sets `gc.enabled` to false.
ExpiryResult ExpireSnapshots(const catalog::Lake& lake, const iceberg::TableName& table,
                             const ExpiryOptions& options);

// The snapshots that it would remove from `metadata` now. It reads no file.
std::vector<iceberg::SnapshotId> ChooseExpired(const catalog::Lake& lake,
                                               const iceberg::Metadata& metadata,
                                               const ExpiryOptions& options);

// How the autopilot expires a table. `written_by_job` gives the short retention of such tables.
ExpiryOptions AutomaticExpiry(const iceberg::Metadata& metadata, bool written_by_job, Instant now);

// By `tarn.delete-delay`, or one hour.
Duration DeleteDelay(const iceberg::Metadata& metadata);

struct Deleted {
  int64_t files = 0;
  int64_t bytes = 0;
};

// Deletes the files on the durable list whose time has come: those of one table, or of all if
// `table_uuid` is empty. It only forgets a file that its table reaches again, or whose table is
// dropped or sets `gc.enabled` to false. One table's failure is thrown after the others are done.
Deleted DeleteDueFiles(const catalog::Lake& lake, const std::string& table_uuid,
                       const std::stop_token& stop);

}  // namespace tarn::maintenance
