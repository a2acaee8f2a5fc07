#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/partition.h"
#include "iceberg/snapshot.h"
#include "iceberg/sort_order.h"
#include "table/schema.h"

namespace tarn::iceberg {

inline constexpr int32_t kFormatVersion = 2;  // Of a new table, unless it asks for another.
inline constexpr int32_t kMaxFormatVersion = 3;

struct SchemaVersion {
  int32_t id = 0;
  table::Schema schema;
  // Those of `schema`, at every depth.
  std::map<table::FieldId, table::Literal> initial_defaults;
  std::string json;  // As stored, with whatever `schema` leaves out.
};

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  SnapshotId snapshot_id{};
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string file;
};

// Absent if `key` is, or if its value is no whole number.
std::optional<int64_t> FindInteger(const Properties& properties, std::string_view key);

std::string FormatMillis(int64_t timestamp_ms);  // For messages.

// The contents of one metadata file.
struct Metadata {
  std::string file;  // The URL of that file. Empty until a catalog has stored it.
  int32_t format_version = kFormatVersion;
  std::string uuid;
  std::string location;  // No trailing slash.
  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  table::FieldId last_column_id{};
  std::vector<SchemaVersion> schemas;
  int32_t current_schema_id = 0;
  std::vector<PartitionSpec> specs;
  int32_t default_spec_id = 0;
  int32_t last_partition_id = kFirstPartitionFieldId - 1;
  std::vector<SortOrder> sort_orders{SortOrder{}};
  int32_t default_sort_order_id = 0;
  int64_t next_row_id = 0;  // Format v3.
  Properties properties;
  std::vector<std::shared_ptr<const Snapshot>> snapshots;  // Shared between versions.
  std::map<std::string, Ref, std::less<>> refs;
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  OtherFields other_fields;  // Statistics among them.

  // These throw Code::kCorrupt if there is no such id.
  const SchemaVersion& SchemaById(int32_t id) const;
  const PartitionSpec& SpecById(int32_t id) const;
  const SortOrder& sort_order() const;
  const table::Schema& schema() const { return SchemaById(current_schema_id).schema; }
  const PartitionSpec& spec() const { return SpecById(default_spec_id); }

  // Null if absent.
  const Snapshot* FindSnapshot(SnapshotId id) const;
  const Snapshot* current_snapshot() const;
  std::optional<SnapshotId> current_snapshot_id() const;
  const Snapshot* FindHead(std::string_view ref) const;  // Of a branch or a tag.
  // `snapshot`, its parent and so on, as far as they have not expired. None if it is null.
  std::vector<const Snapshot*> Ancestors(const Snapshot* snapshot) const;
  // The snapshot that was current at that time. Code::kNotFound, saying why, if that is not known.
  const Snapshot& SnapshotAt(int64_t timestamp_ms) const;
  // The column as it is now, or as it last was if it has been dropped. Null if it never existed.
  const table::Field* FindField(table::FieldId id) const;
  // One optional field for each field of `spec`, with its id, name and result type.
  table::Schema PartitionSchema(const PartitionSpec& spec) const;

  std::optional<std::string> Property(std::string_view key) const;
  // `fallback` if the property is unset or no whole number.
  int64_t IntProperty(std::string_view key, int64_t fallback) const;
  // Where new files go. No trailing slash.
  std::string data_folder() const;
  std::string metadata_folder() const;
};

using MetadataPtr = std::shared_ptr<const Metadata>;

// Reads format v1 to v3, plain or gzipped. `file` is the URL that `bytes` came from.
// Throws Code::kCorrupt, or Code::kUnsupported for a later version.
Metadata ParseMetadata(std::string_view bytes, const std::string& file);
std::string ToJson(const Metadata& metadata);
std::string ToJson(const std::vector<PartitionField>& fields);

}  // namespace tarn::iceberg
