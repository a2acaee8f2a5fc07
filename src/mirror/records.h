#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/snapshot.h"
#include "mirror/definition.h"
#include "mirror/status.h"
#include "source/source.h"
#include "table/data_file.h"

// All that a mirror stores, as versioned JSON. docs/protocol.md says when each is written.
namespace tarn::mirror {

enum class Phase : uint8_t {
  kWaiting,    // For a copy to start.
  kCopying,    // Its spool is complete up to the watermark.
  kStreaming,  // The lake's table is complete up to the watermark.
  kPaused,     // It needs a copy, which waits for the user.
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
  bool offered = false;       // A commit may refer to its files.
  int32_t spec_id = 0;        // Of its partitioning, once it is shown.
  int32_t last_field_id = 0;  // That any of its files may have, if `schema` lacks it.
  std::string index_id;       // If empty, `id`. It changes with the types of the key.
};

// A table's columns before a change that is not yet known to be committed.
struct Reshaping {
  std::string fingerprint;
  std::string shape;
  std::string schema;
  std::string index_id;
  iceberg::SnapshotId snapshot_id{};  // Of the commit, once it is prepared.
};

// A name that the lake's table may still have.
struct FormerName {
  std::string schema_name;
  std::string table_name;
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
  std::string arrangement;  // From ArrangementOf().
  // Its excluded columns, and only if there are any, the others.
  std::set<std::string> excluded;
  std::set<std::string> columns;
  bool asked_for = false;  // The user wants its next copy.
  // While it streams: it is or was paused, and its changes wait in its spool.
  bool held = false;
  std::optional<source::Doubt> doubt;  // The last that its copy may not have settled.
  std::optional<Reshaping> reshaping;
  std::optional<FormerName> former_name;
};

struct FinishedRange {
  source::Position snapshot{};
  std::vector<table::DataFile> files;
  bool exact = true;  // As source::Snapshot has it.
};

// In a property of the table, set by the commit that it describes.
struct Progress {
  std::string copy_id;
  source::Position position{};
  iceberg::SnapshotId snapshot_id{};
  int64_t rows = 0;
};

// One of the two is set.
struct RunnerRequest {
  std::string table;         // To be copied afresh.
  std::string verification;  // A token for the answer.
};

// The answer to the last requests for one.
struct Verification {
  std::set<std::string> tokens;
  std::string error;
  std::vector<Verdict> tables;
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
  source::Retention retention;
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
inline constexpr const char* kVerificationKey = "verification";
inline constexpr const char* kTablePrefix = "table/";        // Then the table's name.
inline constexpr const char* kOutgoingPrefix = "outgoing/";  // The same.
inline constexpr const char* kRangePrefix = "range/";  // Then the copy's id, a slash and a number.

// Properties of a mirrored table.
inline constexpr const char* kOwnerProperty = "tarn.mirror";
inline constexpr const char* kProgressProperty = "tarn.mirror.progress";

}  // namespace tarn::mirror
