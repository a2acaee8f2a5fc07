#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "storage/env.h"
#include "table/table.h"

namespace tarn::iceberg {

class ManifestCache;
class ManifestReader;

struct ReadOptions {
  // Read with the schema that it was written with. Absent: the current snapshot and schema.
  std::optional<SnapshotId> snapshot_id;
  bool current_schema = false;  // Even so, as for the head of a branch.
  // The folder in which a table that was copied or moved now lies. It stands for the location in
  // the metadata, and a file outside that location is an error.
  std::optional<std::string> moved_to;
  // To share with other tables and queries. If null, the table has its own.
  std::shared_ptr<ManifestCache> cache;
};

// One snapshot of an Iceberg table. Opening it makes no request.
class Table : public table::Table {
 public:
  // Throws Code::kNotFound if there is no such snapshot.
  Table(const storage::Env& env, MetadataPtr metadata, ReadOptions options = {});

  const table::Schema& schema() const override { return schema_->schema; }
  std::string Identity() const override;
  std::optional<int64_t> EstimateRows() const override;
  std::vector<table::ScanTask> PlanScan(const table::Predicate& filter) const override;
  bool MustMatch(const table::Predicate& filter, const table::ScanTask& task) const override;
  bool HasLineage() const override { return metadata_->format_version >= 3; }
  std::optional<int64_t> CountFiles() const override;
  std::optional<int64_t> CountRows() const override;
  // Of top-level columns.
  std::map<table::FieldId, table::ColumnStats> Statistics() const override;

  const storage::Env& env() const { return env_; }
  const ReadOptions& options() const { return options_; }
  const Metadata& metadata() const { return *metadata_; }
  const Snapshot* snapshot() const { return snapshot_; }  // Null if the table has none.
  const SchemaVersion& schema_version() const { return *schema_; }
  ManifestReader reader() const;  // It must not outlive the table.

 private:
  storage::Env env_;
  MetadataPtr metadata_;
  ReadOptions options_;
  const Snapshot* snapshot_ = nullptr;
  const SchemaVersion* schema_ = nullptr;
};

// Opens a table from one metadata file, with no catalog.
std::shared_ptr<Table> OpenTable(const storage::Env& env, const std::string& metadata_file,
                                 ReadOptions options = {});

}  // namespace tarn::iceberg
