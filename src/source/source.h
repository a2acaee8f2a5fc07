#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "base/clock.h"
#include "source/changes.h"
#include "source/table_info.h"

// A database that can be mirrored. Every call may throw Code::kUnavailable; the object is then of
// no more use, and the caller connects again.
namespace tarn::source {

// A position, and the log that it belongs to.
struct Bookmark {
  std::string log;
  Position position{};
  std::string details;  // What else the source needs to read on from there.
};

// The part of the log that a mirror still needs. A limit is 0 if the source has none.
struct Retention {
  int64_t bytes = 0;
  int64_t limit_bytes = 0;  // Past either limit the source gives it up.
  Duration limit_age{};
  bool pinned = true;  // The source keeps it only for the mirror's sake.
};

struct Description {
  std::vector<TableInfoPtr> tables;  // Those that match the patterns, by name.
  Position head{};                   // At or after all that `tables` shows.
  Instant time;                      // By the source's clock.
  Retention retention;
};

// What happened to a table between two fingerprints.
struct Drift {
  enum class Kind : uint8_t {
    kNone,
    kRows,     // Rows may have changed with no word in the log.
    kColumns,  // Only its columns changed, as `origins` tells.
  };
  Kind kind = Kind::kNone;
  std::string reason;
  std::vector<Origin> origins;
};

using Renames = std::map<std::string, std::string>;  // Of columns: by the new name, the old.

// A part of a table that is copied in one go. `spec` is the source's own, and may be stored.
struct Range {
  std::string spec;
  int64_t bytes = 0;
};

// How many ranges to make of so many bytes, as SnapshotReader::Plan() is asked. At least one.
int64_t CountRanges(int64_t bytes, size_t readers, int64_t range_bytes);

inline constexpr int64_t kMaxBatchRows = 16 << 10;
// What a cell may take in a batch beyond its bytes as sent.
inline constexpr int64_t kCellOverheadBytes = 8;
// What applying a change takes beyond its values.
inline constexpr int64_t kChangeOverheadBytes = 64;

struct RangeSink {
  // Batches have the table's columns, and are of about `batch_bytes` at most. The number is about
  // how much of Range::bytes the batch stands for.
  std::function<void(const std::shared_ptr<arrow::RecordBatch>&, int64_t)> on_batch;
  int64_t batch_bytes = 0;
};

// One reader of a consistent snapshot, for one thread at a time. Code::kConflict means that the
// table changed in a way that voids its copy; Code::kInvalid and kDenied that it cannot be copied.
// After these three the reader still works.
class SnapshotReader {
 public:
  virtual ~SnapshotReader() = default;
  // `range_bytes` 0 leaves the size to the source.
  virtual std::vector<Range> Plan(const TableInfo& table, size_t readers, int64_t range_bytes) = 0;
  virtual AlteredValues Read(const TableInfo& table, const Range& range, const RangeSink& sink) = 0;
};

struct SnapshotRequest {
  std::vector<TableInfoPtr> tables;
  size_t readers = 1;
  bool exact = false;  // Even if every table has a unique key.
};

struct Snapshot {
  Position position{};  // It holds exactly the transactions that commit below this.
  // Except for these tables, which have unique keys. Each of their ranges may lack some of those
  // transactions, though none below the head of a description from before the request.
  std::set<std::string> inexact;
  std::map<std::string, std::string> refused;  // Tables with no key that it leaves out, and why.
  std::vector<std::unique_ptr<SnapshotReader>> readers;
};

// Committed transactions in order. It keeps its connection alive however long the caller is busy.
class ChangeStream {
 public:
  virtual ~ChangeStream() = default;

  // Delivers the table's changes that commit at or after `from`. Only between transactions, and
  // with nothing buffered. It replaces an earlier call for that name.
  virtual void Follow(const TableInfoPtr& table, Position from) = 0;
  virtual void Unfollow(const std::string& table) = 0;
  // The table that had `fingerprint` under `name`, in the form in which to follow it from here on.
  // That may be an older one than `now` shows, if the log has yet to tell of the change, or have
  // another name. Null if it is gone.
  virtual TableInfoPtr Resolve(const std::string& name, const std::string& fingerprint,
                               const Description& now) = 0;
  // Drift that no two fingerprints show, but the table's changes since the last call do.
  virtual Drift Verify(const TableInfo& now) = 0;

  // Buffers a bounded amount of what arrives within `wait`. With `finish`, it only completes the
  // open transaction.
  virtual void Receive(Duration wait, bool finish) = 0;
  // position() comes to rest at `limit`, which it has not passed, until that is lifted.
  virtual void StopAt(std::optional<Position> limit) = 0;
  virtual bool in_transaction() const = 0;
  virtual Position position() const = 0;  // What has been received is complete up to this.
  virtual std::string details() const { return ""; }  // For a bookmark of that position.
  virtual int64_t buffered_bytes() const = 0;
  // The source's commit time of the oldest buffered change.
  virtual std::optional<Instant> oldest_buffered() const = 0;
  virtual std::vector<TableChanges> Take() = 0;  // A table may have several, in order.
  // What the user may want to know of how the log is read, since the last call.
  virtual std::vector<std::string> TakeNotes() = 0;

  // The source may forget all below `position`.
  virtual void Acknowledge(Position position) = 0;
  // Ends the stream, giving the last acknowledgement a short while to arrive.
  virtual void Close() = 0;
};

struct StreamOptions {
  int64_t backlog_threshold_bytes = 32 << 20;  // Negative: always stream.
  int64_t backlog_batch_bytes = 1 << 30;
};

// For one thread at a time, except OpenSnapshot(). It holds the source's lock on this mirror.
class Source {
 public:
  virtual ~Source() = default;

  // Why the log cannot be read on from `bookmark`. Empty if it can.
  virtual std::string FindGap(const Bookmark& bookmark) = 0;
  // The same point, which has no gap, on this server. If its `log` is another, the mirror has
  // failed over, and no position that it knew beyond that point means anything.
  virtual Bookmark Continue(const Bookmark& bookmark) = 0;
  // Starts the log afresh. It may wait for the source's open transactions to end.
  virtual Bookmark CreateLog() = 0;
  virtual void DropLog() = 0;
  // A position that the stream will reach, beyond every transaction committed so far.
  virtual Position Head() = 0;
  virtual std::string ToString(Position position) const = 0;

  virtual Description Describe() = 0;
  virtual Drift Compare(const std::string& fingerprint, const TableInfo& now) = 0;
  // The columns of `now` that had another name in `fingerprint`, or may have been excluded under
  // one, each with that name. Not every source can tell of all.
  virtual Renames FindRenames(const std::string& /*fingerprint*/, const TableInfo& /*now*/) const {
    return {};
  }
  // Whether `table` was a partition of the table that had `fingerprint`.
  virtual bool WasPartOf(const std::string& /*fingerprint*/, const TableInfo& /*table*/) const {
    return false;
  }
  // Makes the log carry those of the tables that have no problem, and no others. One that is locked
  // is left for a later call. True if anything changed, which outdates the last description.
  virtual bool Publish(const std::vector<TableInfoPtr>& tables) = 0;

  // Safe from any thread. It may wait for the source's open transactions to end.
  virtual Snapshot OpenSnapshot(const SnapshotRequest& request, const std::stop_token& stop) = 0;
  virtual std::unique_ptr<ChangeStream> OpenStream(const Bookmark& from,
                                                   const StreamOptions& options) = 0;
};

// Null if there is none. `tables` are sorted by name, as a description's are.
TableInfoPtr FindTable(const std::vector<TableInfoPtr>& tables, const std::string& name);

}  // namespace tarn::source
