#include "iceberg/changelog.h"

#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>
#include <xxhash.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "iceberg/file_diff.h"
#include "iceberg/inspect/columns.h"
#include "iceberg/inspect/extend.h"
#include "iceberg/inspect/stream.h"
#include "scan/reader.h"
#include "table/arrow_schema.h"

namespace tarn::iceberg {
namespace {

using inspect::Batches;
using Batch = std::shared_ptr<arrow::RecordBatch>;

constexpr size_t kRowsPerRead = 64 << 10;
constexpr int64_t kBytesPerCountedRow = 64;

Batches ReadPositions(const Table& table, const FileRows& rows) {
  return [&table, &rows, next = rows.positions->begin()]() mutable -> Batch {
    std::vector<int64_t> positions;
    for (; next != rows.positions->end() && positions.size() < kRowsPerRead; ++next) {
      positions.push_back(static_cast<int64_t>(*next));
    }
    if (positions.empty()) return nullptr;
    return scan::ReadRows(table.env(), rows.task, table.schema(), positions);
  };
}

// `table` and `files` must outlive the result.
Batches ReadAll(const Table& table, const std::vector<FileRows>& files) {
  std::vector<const FileRows*> pending;
  for (const FileRows& rows : files) pending.push_back(&rows);
  const auto deletes = std::make_shared<scan::PositionDeletes>(table.env());
  return inspect::Chain(std::move(pending), [&table, deletes](const FileRows* rows) -> Batches {
    if (rows->positions) return ReadPositions(table, *rows);
    return
        [deletes, reader = std::make_shared<scan::Reader>(table.env(), rows->task, table.schema(),
                                                          *deletes)] { return reader->Next(); };
  });
}

// Different values of one type never give the same bytes.
void AppendValue(const arrow::Array& array, int64_t row, std::string& out) {
  const auto append_size = [&](int64_t size) {
    out.append(reinterpret_cast<const char*>(&size), sizeof size);
  };
  out += array.IsNull(row) ? '0' : '1';
  if (array.IsNull(row)) return;
  if (array.type_id() == arrow::Type::STRUCT) {
    for (const auto& member : dynamic_cast<const arrow::StructArray&>(array).fields()) {
      AppendValue(*member, row, out);
    }
  } else if (array.num_fields() > 0) {
    const auto& list = dynamic_cast<const arrow::ListArray&>(array);
    append_size(list.value_length(row));
    for (int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
      AppendValue(*list.values(), i, out);
    }
  } else {
    const std::string_view bytes = table::ValueBytes(array, row);
    append_size(std::ssize(bytes));
    out += bytes;
  }
}

// Cancels rows that a snapshot both removed and added, as rewriting a file does with most of them.
// Rows are known by seeded 128-bit hashes. To bound memory, it sees one share of all hashes.
class Balance {
 public:
  Balance(uint64_t seed, uint64_t share, uint64_t shares)
      : seed_(seed), share_(share), shares_(shares) {}

  void CountRemoved(const Batch& batch) {
    Keep(batch, [&](const Hash& hash) {
      ++removed_[hash];
      return false;
    });
  }
  // After all removed rows are counted: those of these added rows that are new.
  Batch Inserted(const Batch& batch) {
    return Keep(batch, [&](const Hash& hash) { return !TakeOne(hash); });
  }
  // After all added rows are seen: those of these removed rows that did not come back.
  Batch Deleted(const Batch& batch) {
    return Keep(batch, [&](const Hash& hash) { return TakeOne(hash); });
  }
  bool settled() const { return removed_.empty(); }

 private:
  using Hash = std::pair<uint64_t, uint64_t>;
  struct FirstHalf {
    size_t operator()(const Hash& hash) const noexcept { return hash.first; }
  };

  bool TakeOne(const Hash& hash) {
    const auto found = removed_.find(hash);
    if (found == removed_.end()) return false;
    if (--found->second == 0) removed_.erase(found);
    return true;
  }

  Batch Keep(const Batch& batch, const std::function<bool(const Hash&)>& keep) const {
    std::vector<int64_t> kept;
    std::string bytes;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      bytes.clear();
      for (const auto& column : batch->columns()) AppendValue(*column, row, bytes);
      const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed_);
      if (hash.high64 % shares_ == share_ && keep({hash.low64, hash.high64})) kept.push_back(row);
    }
    return kept.empty() ? batch->Slice(0, 0) : inspect::Take(batch, kept);
  }

  uint64_t seed_;
  uint64_t share_;
  uint64_t shares_;
  std::unordered_map<Hash, int64_t, FirstHalf> removed_;
};

// The changes of one snapshot.
class SnapshotChanges : public std::enable_shared_from_this<SnapshotChanges> {
 public:
  SnapshotChanges(const Table& table, const table::Schema& schema, const Snapshot& snapshot,
                  int64_t ordinal)
      : table_(table),
        schema_(schema),
        id_(snapshot.id),
        ordinal_(ordinal),
        diff_(DiffSnapshots(
            table,
            snapshot.parent_id ? table.metadata().FindSnapshot(*snapshot.parent_id) : nullptr,
            &snapshot)) {}

  Batches Read() {
    if (diff_.removed.empty()) return Labelled(diff_.added, "INSERT", std::identity());
    if (diff_.added.empty()) return Labelled(diff_.removed, "DELETE", std::identity());
    int64_t removed = 0;
    for (const FileRows& rows : diff_.removed) removed += rows.most_rows();
    const int64_t rows_at_once = table_.env().memory.limit_bytes() / 8 / kBytesPerCountedRow;
    std::vector<uint64_t> shares(1 + (removed / std::max<int64_t>(rows_at_once, 1)));
    std::iota(shares.begin(), shares.end(), 0);
    return inspect::Chain(shares, [self = shared_from_this(), count = shares.size(),
                                   seed = table_.env().random.Next()](uint64_t share) {
      return self->ReadShare(std::make_shared<Balance>(seed, share, count));
    });
  }

 private:
  Batches ReadShare(const std::shared_ptr<Balance>& balance) {
    const Batches removed = ReadAll(table_, diff_.removed);
    while (const Batch batch = removed()) balance->CountRemoved(batch);
    return inspect::Chain(std::vector{0, 1}, [self = shared_from_this(), balance](int step) {
      if (step == 0) {
        return self->Labelled(self->diff_.added, "INSERT",
                              [balance](const Batch& rows) { return balance->Inserted(rows); });
      }
      if (balance->settled()) return Batches();
      return self->Labelled(self->diff_.removed, "DELETE",
                            [balance](const Batch& rows) { return balance->Deleted(rows); });
    });
  }

  Batches Labelled(const std::vector<FileRows>& files, const std::string& type,
                   std::function<Batch(const Batch&)> select) {
    const table::Row label{inspect::Text(type), inspect::Number(ordinal_), inspect::Number(id_)};
    return [self = shared_from_this(), rows = ReadAll(table_, files), select = std::move(select),
            label]() -> Batch {
      while (const Batch batch = rows()) {
        const Batch kept = select(batch);
        if (kept->num_rows() > 0) return inspect::Extend(*kept, self->schema_, label);
      }
      return nullptr;
    };
  }

  const Table& table_;
  const table::Schema& schema_;
  SnapshotId id_;
  int64_t ordinal_;
  FileDiff diff_;
};

// Oldest first, without those that only rearrange files.
std::vector<const Snapshot*> SnapshotsAfter(const Table& table, std::optional<SnapshotId> from) {
  const Metadata& metadata = table.metadata();
  std::vector<const Snapshot*> snapshots = metadata.Ancestors(table.snapshot());
  if (from) {
    const auto start = std::ranges::find(snapshots, *from, &Snapshot::id);
    if (start == snapshots.end()) {
      throw Error(Code::kInvalid, "cannot list the changes of {} since snapshot {}: {}",
                  metadata.location, static_cast<int64_t>(*from),
                  metadata.FindSnapshot(*from) == nullptr
                      ? "there is no such snapshot; it may have expired"
                      : "it is no ancestor of the last one asked for, or one between has expired");
    }
    snapshots.erase(start, snapshots.end());
  } else if (!snapshots.empty() && snapshots.back()->parent_id) {
    throw Error(Code::kInvalid,
                "cannot list all changes of {}: its history before snapshot {} has expired; start "
                "from that one",
                metadata.location, static_cast<int64_t>(snapshots.back()->id));
  }
  std::erase_if(snapshots, [](const Snapshot* one) { return one->operation == "replace"; });
  std::ranges::reverse(snapshots);
  return snapshots;
}

table::Schema Columns(const Table& table) {
  std::vector<table::Field> columns = table.schema().fields;
  columns.insert(columns.end(), {inspect::Column("_change_type", inspect::kString),
                                 inspect::Column("_change_ordinal", inspect::kInt),
                                 inspect::Column("_commit_snapshot_id", inspect::kLong)});
  return inspect::Numbered(std::move(columns));
}

}  // namespace

std::shared_ptr<const table::ComputedTable> OpenChangelog(std::shared_ptr<const Table> table,
                                                          std::optional<SnapshotId> from) {
  const auto read = [table, snapshots = SnapshotsAfter(*table, from)](const table::Schema& schema) {
    return inspect::Chain(
        snapshots, [&table = *table, &schema, ordinal = 0](const Snapshot* snapshot) mutable {
          return std::make_shared<SnapshotChanges>(table, schema, *snapshot, ordinal++)->Read();
        });
  };
  return inspect::MakeStream(Columns(*table), read);
}

}  // namespace tarn::iceberg
