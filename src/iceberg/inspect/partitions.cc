#include <algorithm>
#include <array>
#include <map>

#include "iceberg/inspect/columns.h"
#include "iceberg/inspect/stream.h"

namespace tarn::iceberg::inspect {
namespace {

using table::FileContent;
using table::Row;
using table::Value;
using Key = std::vector<std::optional<table::Literal>>;

struct KeyOrder {
  static bool Less(const std::optional<table::Literal>& a, const std::optional<table::Literal>& b) {
    if (!a || !b) return !a && b;
    if (table::IsNull(*a) || table::IsNull(*b)) return !table::IsNull(*b);
    return table::Compare(*a, *b) < 0;
  }
  bool operator()(const Key& a, const Key& b) const {
    return std::ranges::lexicographical_compare(a, b, Less);
  }
};

struct Partition {
  table::DataFile newest;  // Only its spec and its partition values.
  const Snapshot* updated = nullptr;
  std::array<EntryCount, 3> counts;  // By FileContent.
  int64_t data_bytes = 0;

  void Add(const table::DataFile& file, const Snapshot* added) {
    const bool is_newer =
        added != nullptr && (updated == nullptr || added->timestamp_ms > updated->timestamp_ms);
    if (is_newer || updated == nullptr) {
      newest = {.spec_id = file.spec_id, .partition = file.partition};
      updated = added;
    }
    EntryCount& count = counts.at(static_cast<size_t>(file.content));
    ++count.files;
    count.rows += file.rows;
    if (file.content == FileContent::kData) data_bytes += file.size_bytes;
  }
};

Row ToRow(const PartitionColumn& column, const Partition& partition) {
  Row row;
  column.AddValue(partition.newest, row);
  if (!column.empty()) row.push_back(Number(partition.newest.spec_id));
  const auto& [data, positions, equalities] = partition.counts;
  const Snapshot* updated = partition.updated;
  row.insert(row.end(),
             {Number(data.rows), Number(data.files), Number(partition.data_bytes),
              Number(positions.rows), Number(positions.files), Number(equalities.rows),
              Number(equalities.files), updated != nullptr ? Time(updated->timestamp_ms) : Value{},
              updated != nullptr ? Number(updated->id) : Value{}});
  return row;
}

std::vector<Row> ReadRows(const Table& table) {
  const PartitionColumn column(table.metadata());
  std::map<SnapshotId, const Snapshot*> snapshots;
  for (const auto& snapshot : table.metadata().snapshots) snapshots[snapshot->id] = snapshot.get();

  std::map<Key, Partition, KeyOrder> partitions;
  const ManifestReader reader = ReaderOf(table);
  reader.ReadLive(reader.LiveManifests(table.snapshot()), [&](const ManifestEntry& entry) {
    partitions[column.Key(entry.file)].Add(entry.file, snapshots[entry.snapshot_id]);
  });
  std::vector<Row> rows;
  for (const auto& [key, partition] : partitions) rows.push_back(ToRow(column, partition));
  return rows;
}

}  // namespace

Result Partitions(const Source& source) {
  std::vector<table::Field> columns;
  PartitionColumn(source->metadata()).AddColumn(columns);
  if (!columns.empty()) columns.push_back(Column("spec_id", kInt));
  columns.insert(
      columns.end(),
      {Column("record_count", kLong), Column("file_count", kInt),
       Column("total_data_file_size_in_bytes", kLong),
       Column("position_delete_record_count", kLong), Column("position_delete_file_count", kInt),
       Column("equality_delete_record_count", kLong), Column("equality_delete_file_count", kInt),
       Column("last_updated_at", kInstant), Column("last_updated_snapshot_id", kLong)});
  return table::MakeRowsTable(Numbered(std::move(columns)),
                              [source](const auto& /*filter*/) { return ReadRows(*source); });
}

}  // namespace tarn::iceberg::inspect
