#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "iceberg/table_commit.h"
#include "maintenance/turns.h"
#include "state/state.h"
#include "storage/object_store.h"

// What a queue remembers, as the entries of its job. docs/lake.md has the format.
namespace tarn::queue {

inline constexpr const char* kJobKind = maintenance::kQueueKind;

// The last version of a file that the queue has met.
struct Record {
  enum class State : uint8_t {
    kWaiting,
    kLoaded,
    kFailed,
    kLeaving,  // It is loaded, and is to be deleted or moved.
    kIgnored,  // An earlier version is loaded, and this one is not.
  };

  bool has_rows() const { return state != State::kWaiting && state != State::kFailed; }

  storage::ObjectInfo file;
  State state = State::kWaiting;
  int64_t failures = 0;
  Instant time;           // When it is due if it waits, and else when it was finished.
  Instant missing_since;  // Zero while the file is there.
};

// Files that are being committed, with the number that their commit leaves in each target.
struct OpenBatch {
  int64_t number = 0;
  Instant started;
  std::vector<iceberg::TableName> targets;
  std::vector<Record> files;
  std::vector<int64_t> rows;  // Of each.
};

struct LogEntry {
  std::string url;
  Instant started;
  Instant ended;
  int64_t attempt = 0;
  int64_t rows = 0;
  std::string error;  // Empty if it was loaded.
};

struct Progress {
  int64_t batches = 0;
  int64_t files = 0;
  int64_t rows = 0;
  int64_t logged = 0;
  std::string cursor;              // An ordered queue has finished every file up to this URL.
  std::string error;               // What keeps it from working now.
  std::set<std::string> archives;  // The folders that it has ever moved files to.

  bool operator==(const Progress& other) const = default;
};

// Changes are held until Store(), and reads do not see them before. For one thread at a time.
class Ledger {
 public:
  static constexpr int64_t kLogEntries = 50'000;

  // Code::kUnsupported if a later release wrote it.
  Ledger(state::State& state, const std::string& id);

  Progress& progress() { return progress_; }
  void Store(state::Lease& lease);  // Atomically.

  // In order: those with URLs from `first` to `last`, or to the end if that is empty. It goes on
  // while `visit` says so, and holds a page at a time.
  void VisitRecords(const std::string& first, const std::string& last,
                    const std::function<bool(const Record&)>& visit) const;
  void VisitFailed(const std::function<bool(const Record&)>& visit) const;
  std::optional<Record> Find(const std::string& url) const;
  void Put(const Record& record);
  void Forget(const std::string& url);

  std::optional<OpenBatch> FindBatch() const;
  void PutBatch(const OpenBatch& batch);
  void CloseBatch();

  // Loaded files that have yet to be deleted, moved or tagged.
  void VisitActions(const std::function<bool(const Record&)>& visit) const;
  void AddAction(const Record& record);
  void EndAction(const std::string& url);

  void Log(const LogEntry& entry);
  std::vector<LogEntry> ReadLog() const;  // The last kLogEntries.

 private:
  void Visit(const std::string& folder, const std::string& first, const std::string& last,
             const std::function<bool(const Record&)>& visit) const;
  std::optional<std::string> Get(const std::string& key) const;

  state::State& state_;
  state::JobKey job_;
  Progress stored_;
  Progress progress_;
  std::map<std::string, std::optional<std::string>> changes_;
};

}  // namespace tarn::queue
