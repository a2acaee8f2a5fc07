#include <algorithm>
#include <map>
#include <set>

#include "iceberg/inspect/columns.h"
#include "iceberg/inspect/stream.h"

// The tables with a row for each entry of a manifest.
namespace tarn::iceberg::inspect {
namespace {

using table::ColumnStats;
using table::DataFile;
using table::Field;
using table::Row;
using table::Value;

// A struct of a list's elements or a map's values adds no name of its own to its members' paths.
void FindLeaves(const table::Type& type, const std::string& prefix,
                std::map<std::string, const Field*>& leaves) {
  for (size_t i = 0; i < type.children.size(); ++i) {
    const Field& child = type.children[i];
    const bool is_value = type.kind != table::TypeKind::kStruct && i + 1 == type.children.size();
    if (!child.type.nested()) {
      leaves.emplace(prefix + child.name, &child);
    } else if (is_value && child.type.kind == table::TypeKind::kStruct) {
      FindLeaves(child.type, prefix, leaves);
    } else {
      FindLeaves(child.type, prefix + child.name + ".", leaves);
    }
  }
}

template <typename T>
Value StatsMap(const DataFile& file, std::optional<T> ColumnStats::* member) {
  std::vector<Value> items;
  for (const auto& [id, stats] : file.stats) {
    if (!(stats.*member)) continue;
    items.push_back(Number(static_cast<int32_t>(id)));
    items.push_back({.literal = *(stats.*member)});
  }
  return items.empty() ? Value{} : Items(std::move(items));
}

template <typename T>
Value Numbers(const std::vector<T>& numbers) {
  std::vector<Value> items;
  for (const T number : numbers) items.push_back(Number(static_cast<int64_t>(number)));
  return items.empty() ? Value{} : Items(std::move(items));
}

class EntryRows {
 public:
  EntryRows(Source source, Listing listing)
      : source_(std::move(source)),
        listing_(listing),
        partition_(source_->metadata()),
        root_(Struct(source_->metadata().schema().fields)) {
    FindLeaves(root_, "", leaves_);
  }

  table::Schema Columns() const {
    std::vector<Field> columns = FileColumns();
    if (listing_ == Listing::kEntries) {
      columns = {Column("status", kInt), Column("snapshot_id", kLong),
                 Column("sequence_number", kLong), Column("file_sequence_number", kLong),
                 Column("data_file", Struct(columns))};
    }
    std::vector<Field> metrics;
    for (const auto& [name, leaf] : leaves_) {
      metrics.push_back(Column(
          name, Struct({Column("column_size", kLong), Column("value_count", kLong),
                        Column("null_value_count", kLong), Column("nan_value_count", kLong),
                        Column("lower_bound", leaf->type), Column("upper_bound", leaf->type)})));
    }
    columns.push_back(Column("readable_metrics", Struct(std::move(metrics))));
    return Numbered(std::move(columns));
  }

  // Each manifest counts once, however many snapshots share it.
  std::vector<ManifestFile> FindManifests(Span span) const {
    std::set<std::string> seen;
    std::vector<ManifestFile> manifests;
    for (const Snapshot* snapshot : SnapshotsOf(*source_, span)) {
      for (ManifestFile& manifest : ReaderOf(*source_).AllManifests(snapshot)) {
        if (listing_ == (manifest.deletes ? Listing::kDataFiles : Listing::kDeleteFiles)) continue;
        if (seen.insert(manifest.path).second) manifests.push_back(std::move(manifest));
      }
    }
    return manifests;
  }

  Batches Read(const table::Schema& schema, const ManifestFile& manifest) const {
    std::vector<ManifestEntry> entries;
    ReaderOf(*source_).Read(manifest, {}, [&](ManifestEntry&& entry) {
      if (entry.live() || listing_ == Listing::kEntries) entries.push_back(std::move(entry));
    });
    return RowBatches(schema, std::move(entries),
                      [this](const ManifestEntry& entry) { return ToRow(entry); });
  }

 private:
  std::vector<Field> FileColumns() const {
    std::vector columns{Column("content", kInt), Column("file_path", kString),
                        Column("file_format", kString), Column("spec_id", kInt)};
    partition_.AddColumn(columns);
    const table::Type counts = Map(kInt, kLong);
    const table::Type bounds = Map(kInt, kBinary);
    columns.insert(columns.end(),
                   {Column("record_count", kLong), Column("file_size_in_bytes", kLong),
                    Column("column_sizes", counts), Column("value_counts", counts),
                    Column("null_value_counts", counts), Column("nan_value_counts", counts),
                    Column("lower_bounds", bounds), Column("upper_bounds", bounds),
                    Column("key_metadata", kBinary), Column("split_offsets", List(kLong)),
                    Column("equality_ids", List(kInt)), Column("sort_order_id", kInt),
                    Column("first_row_id", kLong), Column("referenced_data_file", kString),
                    Column("content_offset", kLong), Column("content_size_in_bytes", kLong)});
    return columns;
  }

  Row FileRow(const DataFile& file) const {
    Row row{Number(static_cast<int64_t>(file.content)), Text(file.path),
            Text(std::string(kFormatNames.at(static_cast<size_t>(file.format)))),
            Number(file.spec_id)};
    partition_.AddValue(file, row);
    row.insert(
        row.end(),
        {Number(file.rows), Number(file.size_bytes), StatsMap(file, &ColumnStats::size_bytes),
         StatsMap(file, &ColumnStats::values), StatsMap(file, &ColumnStats::nulls),
         StatsMap(file, &ColumnStats::nans), StatsMap(file, &ColumnStats::lower),
         StatsMap(file, &ColumnStats::upper), Value{}, Numbers(file.split_offsets),
         Numbers(file.equality_ids), Number(file.sort_order_id), Number(file.first_row_id),
         Text(file.referenced_data_file), file.blob ? Number(file.blob->offset) : Value{},
         file.blob ? Number(file.blob->length) : Value{}});
    return row;
  }

  Value ReadableMetrics(const DataFile& file) const {
    std::vector<Value> metrics;
    for (const auto& [name, leaf] : leaves_) {
      const auto found = file.stats.find(leaf->id);
      const ColumnStats stats = found != file.stats.end() ? found->second : ColumnStats();
      const auto bound = [&type = leaf->type](const std::optional<std::string>& bytes) {
        // The bound of a long fixed value may have been cut short.
        const bool is_value = bytes && (type.kind != table::TypeKind::kFixed ||
                                        std::cmp_equal(bytes->size(), type.length));
        return is_value ? Value{.literal = table::FromBytes(*bytes, type)} : Value{};
      };
      metrics.push_back(Items({Number(stats.size_bytes), Number(stats.values), Number(stats.nulls),
                               Number(stats.nans), bound(stats.lower), bound(stats.upper)}));
    }
    return Items(std::move(metrics));
  }

  Row ToRow(const ManifestEntry& entry) const {
    Row row = FileRow(entry.file);
    if (listing_ == Listing::kEntries) {
      row = {Number(static_cast<int64_t>(entry.status)), Number(entry.snapshot_id),
             Number(entry.sequence_number), Number(entry.file_sequence_number), Items(row)};
    }
    row.push_back(ReadableMetrics(entry.file));
    return row;
  }

  Source source_;
  Listing listing_;
  PartitionColumn partition_;
  table::Type root_;
  std::map<std::string, const Field*> leaves_;  // In `root_`, by path.
};

}  // namespace

Result Files(const Source& source, Listing listing, Span span) {
  const auto rows = std::make_shared<const EntryRows>(source, listing);
  return MakeStream(rows->Columns(), [rows, span](const table::Schema& schema) {
    return Chain(rows->FindManifests(span), [rows, &schema](const ManifestFile& manifest) {
      return rows->Read(schema, manifest);
    });
  });
}

}  // namespace tarn::iceberg::inspect
