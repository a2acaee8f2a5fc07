#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/snapshot.h"
#include "table/data_file.h"

namespace tarn::iceberg {

// In the order of table::FileFormat.
inline constexpr std::array<std::string_view, 4> kFormatNames = {"PARQUET", "ORC", "AVRO",
                                                                 "PUFFIN"};

enum class EntryStatus : uint8_t { kExisting, kAdded, kDeleted };

// A row of a manifest, with what it inherits filled in.
struct ManifestEntry {
  EntryStatus status = EntryStatus::kAdded;
  SnapshotId snapshot_id{};                     // That added the file, or deleted it.
  int64_t sequence_number = 0;                  // The age of the file's contents.
  std::optional<int64_t> file_sequence_number;  // Early v2 writers did not keep it.
  table::DataFile file;

  bool live() const { return status != EntryStatus::kDeleted; }
};

// The values that one partition field takes in a manifest.
struct FieldSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;

  // As if the manifest were a file, and the field its column. Counts are only zero or not.
  table::ColumnStats ToStats() const;
};

struct EntryCount {
  int64_t files = 0;
  int64_t rows = 0;
};

struct ManifestCounts {
  EntryCount added;
  EntryCount existing;
  EntryCount deleted;

  void Count(const ManifestEntry& entry);
};

// A row of a manifest list.
struct ManifestFile {
  std::string path;
  int64_t size_bytes = 0;
  int32_t spec_id = 0;
  bool deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  SnapshotId added_snapshot_id{};
  std::optional<ManifestCounts> counts;  // Format v1 may lack them.
  std::optional<std::vector<FieldSummary>> partitions;
  std::optional<int64_t> first_row_id;  // Format v3, for data: where inherited row ids start.

  bool may_have_live_files() const {
    return !counts || counts->added.files != 0 || counts->existing.files != 0;
  }
};

struct LiveCounts {
  EntryCount data;
  EntryCount deletes;
};

// Absent if a manifest lacks its counts, or they make no sense.
std::optional<LiveCounts> CountLive(const std::vector<ManifestFile>& manifests);

}  // namespace tarn::iceberg
