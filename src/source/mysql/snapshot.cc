#include "source/mysql/snapshot.h"

#include <set>
#include <utility>

#include "source/mysql/key_ranges.h"
#include "source/mysql/row_builder.h"
#include "source/mysql/server.h"

namespace tarn::source::mysql {
namespace {

constexpr int kQuietTries = 50;

std::string SelectStatement(const Table& table, const std::string& condition) {
  std::string columns;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const ColumnType& type = table.TypeOf(i);
    // Otherwise the server prints too few digits.
    const bool rounds =
        type.family == Family::kFloat || (type.family == Family::kDouble && type.size > 0);
    columns += (i > 0 ? ", " : "") + QuoteName(table.columns[i].name) + (rounds ? " * 1e0" : "");
  }
  return Format("SELECT {} FROM {} WHERE {}", columns, table.shape.name.ForSql(), condition);
}

class Reader final : public SnapshotReader {
 public:
  Reader(const SnapshotSource& source, const std::stop_token& stop)
      : connection_(source.address, stop), charsets_(source.charsets), pool_(source.pool) {
    connection_.Query("SET character_set_results = NULL");
  }

  void Begin() { connection_.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"); }

  std::vector<Range> Plan(const TableInfo& table, size_t readers, int64_t range_bytes) override {
    std::vector<Range> ranges;
    WithLock([&] {
      ranges = PlanRanges(connection_, charsets_, Table::Of(table), readers, range_bytes);
    });
    return ranges;
  }

  AlteredValues Read(const TableInfo& table, const Range& range, const RangeSink& sink) override {
    AlteredValues altered;
    WithLock([&] { ReadRows(Table::Of(table), range, sink, altered); });
    return altered;
  }

 private:
  // A table that is read stays locked against ALTER TABLE, but only for `work`.
  void WithLock(const std::function<void()>& work) {
    connection_.Query("SAVEPOINT clean");
    try {
      work();
    } catch (const Error& error) {
      const Code code = error.code();
      if (code != Code::kConflict && code != Code::kInvalid && code != Code::kDenied) throw;
      // If a deadlock ended the transaction this fails too, and so ends the snapshot.
      connection_.Query("ROLLBACK TO SAVEPOINT clean");
      if (code != Code::kConflict) throw;
      throw Error(code, "it was truncated, rebuilt or altered during its copy");
    }
    connection_.Query("ROLLBACK TO SAVEPOINT clean");
  }

  void ReadRows(const Table& table, const Range& range, const RangeSink& sink,
                AlteredValues& altered) {
    RowBuilder rows(table, false, pool_);
    std::vector<Charset*> charsets;
    const int64_t row_overhead = kCellOverheadBytes * std::ssize(table.columns);
    int64_t bytes = 0;
    const auto send = [&] { sink.on_batch(rows.Finish(altered), std::exchange(bytes, 0)); };
    connection_.Stream(SelectStatement(table, range.spec), [&](const RawRow& row) {
      for (size_t i = charsets.size(); i < row.collations.size(); ++i) {
        charsets.push_back(&charsets_.Find(row.collations[i]));
      }
      rows.Add([&](size_t column, ColumnWriter& writer) {
        if (row.values[column] == nullptr) return writer.Null();
        writer.Parse({row.values[column], row.sizes[column]}, *charsets[column]);
        bytes += static_cast<int64_t>(row.sizes[column]);
      });
      if (rows.rows() == kMaxBatchRows || bytes + (row_overhead * rows.rows()) >= sink.batch_bytes)
        send();
    });
    if (rows.rows() > 0) send();
  }

  Connection connection_;
  Charsets& charsets_;
  arrow::MemoryPool* pool_;
};

// The server does not say where in its log a snapshot is. That is known if no commit is under way
// while the readers begin, or for tables that are locked meanwhile.
class Opener {
 public:
  Opener(const SnapshotSource& source, size_t readers, const std::stop_token& stop)
      : source_(source), control_(source.address, stop) {
    try {
      while (readers_.size() < readers) readers_.push_back(std::make_unique<Reader>(source, stop));
    } catch (const Error& error) {
      // Otherwise the server has no more connections to spare.
      if (readers_.empty() || error.code() != Code::kUnavailable) throw;
    }
  }

  Snapshot Open(const SnapshotRequest& request) {
    const bool unlocked = source_.copy_lock != CopyLock::kAlways && Settings(control_).has_gtids();
    Snapshot snapshot;
    std::set<Name> to_lock;
    for (const TableInfoPtr& table : request.tables) {
      if (unlocked && table->unique_key && !request.exact) {
        snapshot.inexact.insert(table->name);
      } else {
        to_lock.insert(Table::Of(*table).shape.name);
      }
    }
    if (const std::optional<Position> quiet = unlocked ? BeginWhenQuiet() : std::nullopt) {
      snapshot = {*quiet};
    } else {
      if (unlocked) AwaitCommits(control_);
      if (const std::string why = Lock(to_lock); !why.empty()) {
        const std::string refusal =
            "an exact snapshot needs a brief lock on some tables, but " + why;
        if (!unlocked || request.exact) throw Error(Code::kUnavailable, "{}", refusal);
        for (const TableInfoPtr& table : request.tables) {
          if (!table->unique_key) snapshot.refused[table->name] = refusal;
        }
      }
      snapshot.position = Begin();
      control_.Query("UNLOCK TABLES");
    }
    std::ranges::move(readers_, std::back_inserter(snapshot.readers));
    return snapshot;
  }

 private:
  Position Head() {
    const FilePoint head = ReadHead(control_);
    return source_.numbering.Of(head.file, head.offset);
  }

  Position Begin() {
    for (const auto& reader : readers_) reader->Begin();
    return Head();
  }

  std::optional<Position> BeginWhenQuiet() {
    for (int i = 0; i < kQuietTries; ++i) {
      const Position head = Head();
      if (control_.Value("SELECT @@global.gtid_owned").empty() && Begin() == head) return head;
    }
    return std::nullopt;
  }

  // A lock for reading gives way to writers, so on a busy table only one for writing is granted.
  // Returns why there is none, or nothing.
  std::string Lock(std::set<Name> tables) {
    std::set<Name> existing;
    if (!tables.empty()) {
      for (const Row& row :
           control_.Query("SELECT table_schema, table_name FROM information_schema.tables")) {
        existing.insert({row[0], row[1]});
      }
    }
    std::erase_if(tables, [&](const Name& name) { return !existing.contains(name); });
    if (tables.empty()) return "";
    std::string why = "copy_lock is never";
    // The first is for each table. The second frees the locks if this machine is lost.
    control_.Query("SET lock_wait_timeout = 1, wait_timeout = 10");
    for (const char* kind : {"READ", "WRITE"}) {
      if (source_.copy_lock == CopyLock::kNever) break;
      std::string list;
      for (const Name& name : tables)
        list += Format("{}{} {}", list.empty() ? "" : ", ", name.ForSql(), kind);
      try {
        control_.QueryWithin(std::chrono::seconds(1), "LOCK TABLES " + list);
        return "";
      } catch (const Error& error) {
        if (error.code() != Code::kConflict && error.code() != Code::kDenied) throw;
        why = error.code() == Code::kDenied ? "the user lacks the privilege LOCK TABLES"
                                            : "they are in use by a long transaction";
      }
    }
    return why;
  }

  const SnapshotSource& source_;
  Connection control_;
  std::vector<std::unique_ptr<Reader>> readers_;
};

}  // namespace

Snapshot OpenSnapshot(const SnapshotSource& source, const SnapshotRequest& request,
                      const std::stop_token& stop) {
  return Opener(source, request.readers, stop).Open(request);
}

}  // namespace tarn::source::mysql
