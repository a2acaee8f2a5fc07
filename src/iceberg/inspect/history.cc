#include <set>

#include "iceberg/inspect/columns.h"
#include "iceberg/inspect/tables.h"

// The tables that the metadata file alone answers.
namespace tarn::iceberg::inspect {
namespace {

using table::Row;
using table::Value;

Result RowsOf(const Source& source, std::vector<table::Field> columns,
              std::vector<Row> (*read)(const Metadata&)) {
  return table::MakeRowsTable(Numbered(std::move(columns)), [source, read](const auto& /*filter*/) {
    return read(source->metadata());
  });
}

Value TextOrNull(const std::string& text) { return text.empty() ? Value{} : Text(text); }

std::vector<Row> SnapshotRows(const Metadata& metadata) {
  std::vector<Row> rows;
  for (const auto& snapshot : metadata.snapshots) {
    std::vector<Value> summary;
    for (const auto& [key, value] : snapshot->summary) {
      summary.push_back(Text(key));
      summary.push_back(Text(value));
    }
    rows.push_back({Time(snapshot->timestamp_ms), Number(snapshot->id), Number(snapshot->parent_id),
                    TextOrNull(snapshot->operation), TextOrNull(snapshot->manifest_list),
                    Items(std::move(summary))});
  }
  return rows;
}

std::vector<Row> HistoryRows(const Metadata& metadata) {
  std::set<SnapshotId> ancestors;
  for (const Snapshot* snapshot : metadata.Ancestors(metadata.current_snapshot())) {
    ancestors.insert(snapshot->id);
  }
  std::vector<Row> rows;
  for (const SnapshotLogEntry& entry : metadata.snapshot_log) {
    const Snapshot* snapshot = metadata.FindSnapshot(entry.snapshot_id);
    rows.push_back({Time(entry.timestamp_ms), Number(entry.snapshot_id),
                    snapshot != nullptr ? Number(snapshot->parent_id) : Value{},
                    Flag(ancestors.contains(entry.snapshot_id))});
  }
  return rows;
}

std::vector<Row> RefRows(const Metadata& metadata) {
  std::vector<Row> rows;
  for (const auto& [name, ref] : metadata.refs) {
    rows.push_back({Text(name), Text(ref.tag ? "TAG" : "BRANCH"), Number(ref.snapshot_id),
                    Number(ref.max_ref_age_ms), Number(ref.min_snapshots_to_keep),
                    Number(ref.max_snapshot_age_ms)});
  }
  return rows;
}

std::vector<Row> MetadataLogRows(const Metadata& metadata) {
  std::vector<MetadataLogEntry> log = metadata.metadata_log;
  log.push_back({.timestamp_ms = metadata.last_updated_ms, .file = metadata.file});
  std::vector<Row> rows;
  for (const MetadataLogEntry& version : log) {
    std::optional<SnapshotId> id;
    for (const SnapshotLogEntry& entry : metadata.snapshot_log) {
      if (entry.timestamp_ms <= version.timestamp_ms) id = entry.snapshot_id;
    }
    const Snapshot* snapshot = id ? metadata.FindSnapshot(*id) : nullptr;
    rows.push_back({Time(version.timestamp_ms), Text(version.file), Number(id),
                    snapshot != nullptr ? Number(snapshot->schema_id) : Value{},
                    snapshot != nullptr ? Number(snapshot->sequence_number) : Value{}});
  }
  return rows;
}

}  // namespace

Result Snapshots(const Source& source) {
  return RowsOf(source,
                {Column("committed_at", kInstant), Column("snapshot_id", kLong),
                 Column("parent_id", kLong), Column("operation", kString),
                 Column("manifest_list", kString), Column("summary", Map(kString, kString))},
                SnapshotRows);
}

Result History(const Source& source) {
  return RowsOf(source,
                {Column("made_current_at", kInstant), Column("snapshot_id", kLong),
                 Column("parent_id", kLong), Column("is_current_ancestor", kBoolean)},
                HistoryRows);
}

Result Refs(const Source& source) {
  return RowsOf(source,
                {Column("name", kString), Column("type", kString), Column("snapshot_id", kLong),
                 Column("max_reference_age_in_ms", kLong), Column("min_snapshots_to_keep", kInt),
                 Column("max_snapshot_age_in_ms", kLong)},
                RefRows);
}

Result MetadataLog(const Source& source) {
  return RowsOf(
      source,
      {Column("timestamp", kInstant), Column("file", kString), Column("latest_snapshot_id", kLong),
       Column("latest_schema_id", kInt), Column("latest_sequence_number", kLong)},
      MetadataLogRows);
}

}  // namespace tarn::iceberg::inspect
