#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/snapshot.h"
#include "mirror/options.h"
#include "mirror/status.h"
#include "source/source.h"
#include "table/data_file.h"

// All that a mirror stores, as versioned JSON. docs/protocol.md says when each is written.
namespace tarn::mirror {

// The job's definition. The source's URL is the job's secret.
struct Definition {
  std::string source;    // For display.
  std::string log_name;  // Of the slot and the publication.
  std::vector<std::string> tables;
  std::string warehouse;
  OptionValues options;

  bool operator==(const Definition& other) const = default;
};

enum class Phase : uint8_t {
  kWaiting,    // For a copy to start.
  kCopying,    // Its spool is complete up to the watermark.
  kStreaming,  // The lake's table is complete up to the watermark.
  kFailed,
  kDropped,
};

// One copy of a table, from its start until another replaces it.
struct Copy {
  std::string id;
  std::string location;
  std::string data_folder;
  std::string schema;       // As Iceberg's JSON.
  source::Position from{};  // The spool holds the changes that commit from here on.
  int64_t spool_bytes = 0;
  bool resumable = false;  // Its ranges may come from different snapshots.
  bool planned = false;
  source::Position planned_at{};
  std::vector<source::Range> ranges;
  bool offered = false;  // A commit may refer to its files.
};

struct TableRecord {
  Phase phase = Phase::kWaiting;
  std::string schema_name;
  std::string table_name;
  std::string reason;  // Why it waits, or has failed.
  // Set while a value stops the table: the options under which it did.
  std::string failed_under;
  std::string fingerprint;
  std::string shape;
  bool shown = false;            // The lake has some version of it.
  source::Position committed{};  // The position of the last commit that is known to have won.
  int64_t rows = 0;
  Copy copy;
};

struct FinishedRange {
  source::Position snapshot{};
  std::vector<table::DataFile> files;
};

// In a property of the table, set by the commit that it describes.
struct Progress {
  std::string copy_id;
  source::Position position{};
  iceberg::SnapshotId snapshot_id{};
  int64_t rows = 0;
};

struct ResyncRequest {
  std::string table;
};

// History has its tags up to this time.
struct Tagged {
  Instant time;
};

// What the runner last said of itself.
struct Report {
  Status status;                        // With no lag.
  std::optional<Instant> level_at;      // When the source last held nothing that the lake lacks.
  std::optional<Instant> behind_since;  // The oldest change that it is known to lack.
};

// For these types and source::Bookmark. Decode() throws Code::kCorrupt, or Code::kUnsupported for
// what a later release wrote.
template <typename Record>
std::string Encode(const Record& record);
template <typename Record>
Record Decode(std::string_view text);

// Keys of the job's entries.
inline constexpr const char* kWatermarkKey = "watermark";
inline constexpr const char* kReportKey = "report";
inline constexpr const char* kTaggedKey = "tagged";
inline constexpr const char* kTablePrefix = "table/";        // Then the table's name.
inline constexpr const char* kOutgoingPrefix = "outgoing/";  // The same.
inline constexpr const char* kRangePrefix = "range/";  // Then the copy's id, a slash and a number.

// Properties of a mirrored table.
inline constexpr const char* kOwnerProperty = "tarn.mirror";
inline constexpr const char* kProgressProperty = "tarn.mirror.progress";

}  // namespace tarn::mirror
