#include "iceberg/table.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "iceberg/manifest_cache.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/must_match.h"
#include "iceberg/partition_filter.h"
#include "iceberg/statistics.h"
#include "iceberg/tasks.h"

namespace tarn::iceberg {
namespace {

using table::Predicate;
using table::ScanTask;

void CollectColumns(const Predicate& filter, std::vector<table::FieldId>& columns) {
  if (filter.op > Predicate::Op::kOr && std::ranges::count(columns, filter.field) == 0) {
    columns.push_back(filter.field);
  }
  for (const Predicate& child : filter.children) CollectColumns(child, columns);
}

// Oldest first.
std::vector<ManifestFile> Choose(std::vector<ManifestFile> manifests,
                                 const PartitionFilters& partitions) {
  std::erase_if(manifests,
                [&](const ManifestFile& file) { return !partitions.For(file).MayMatch(file); });
  if (std::ranges::all_of(manifests, &ManifestFile::deletes)) return {};
  std::ranges::stable_sort(manifests, {}, &ManifestFile::min_sequence_number);
  return manifests;
}

EntryFilter Wanted(const Predicate& filter, const table::Schema& schema,
                   const PartitionFilter& partitions, bool deletes) {
  EntryFilter wanted{.only_live = true};
  if (filter.op == Predicate::Op::kTrue) return wanted;
  wanted.keep_partition = [&](const auto& partition) { return partitions.MayMatch(partition); };
  // An equality delete's other columns need not hold the values of the rows that it removes.
  if (deletes) return wanted;
  CollectColumns(filter, wanted.columns);
  wanted.keep = [&](const table::DataFile& file) { return table::MayMatch(filter, schema, file); };
  return wanted;
}

}  // namespace

Table::Table(const storage::Env& env, MetadataPtr metadata, ReadOptions options)
    : env_(env), metadata_(std::move(metadata)), options_(std::move(options)) {
  if (!options_.cache) options_.cache = std::make_shared<ManifestCache>();
  int32_t schema_id = metadata_->current_schema_id;
  snapshot_ = metadata_->current_snapshot();
  if (const std::optional<SnapshotId> id = options_.snapshot_id) {
    snapshot_ = metadata_->FindSnapshot(*id);
    if (snapshot_ == nullptr) {
      throw Error(Code::kNotFound, "{} has no snapshot {}; it may have expired",
                  metadata_->location, static_cast<int64_t>(*id));
    }
    if (!options_.current_schema) schema_id = snapshot_->schema_id.value_or(schema_id);
  }
  schema_ = &metadata_->SchemaById(schema_id);
}

std::string Table::Identity() const {
  return Format("iceberg {} {} {} {}", metadata_->uuid, metadata_->file,
                snapshot_ != nullptr ? static_cast<int64_t>(snapshot_->id) : -1, schema_->id);
}

std::optional<int64_t> Table::EstimateRows() const {
  if (snapshot_ == nullptr) return 0;
  const std::optional<int64_t> rows = FindInteger(snapshot_->summary, "total-records");
  if (!rows || *rows < 0) return std::nullopt;
  const int64_t deleted = FindInteger(snapshot_->summary, "total-position-deletes").value_or(0);
  return *rows - std::clamp<int64_t>(deleted, 0, *rows);
}

std::vector<ScanTask> Table::PlanScan(const Predicate& filter) const {
  const ManifestReader reader = this->reader();
  const PartitionFilters partitions(filter, schema(), *metadata_);
  const std::vector<ManifestFile> manifests = Choose(reader.LiveManifests(snapshot_), partitions);
  std::vector<std::vector<ManifestEntry>> read(manifests.size());
  ParallelFor(manifests.size(), kIoThreads, [&](size_t i) {
    const ManifestFile& manifest = manifests[i];
    reader.Read(
        manifest, Wanted(filter, schema(), partitions.For(manifest), manifest.deletes),
        [&](ManifestEntry&& entry) { read[i].push_back(std::move(entry)); },
        std::max<size_t>(env_.threads / manifests.size(), 1));
  });
  const auto gather = [&](bool deletes) {
    std::vector<ManifestEntry> entries;
    for (size_t i = 0; i < manifests.size(); ++i) {
      if (manifests[i].deletes != deletes) continue;
      std::ranges::move(std::exchange(read[i], {}), std::back_inserter(entries));
    }
    return entries;
  };
  return MakeTasks(*this, gather(false), gather(true));
}

bool Table::MustMatch(const Predicate& filter, const ScanTask& task) const {
  return iceberg::MustMatch(filter, schema(), metadata_->SpecById(task.file.spec_id), task.file);
}

std::optional<int64_t> Table::CountFiles() const {
  const std::optional<LiveCounts> live = CountLive(reader().AllManifests(snapshot_));
  return live ? std::optional(live->data.files) : std::nullopt;
}

std::optional<int64_t> Table::CountRows() const {
  if (snapshot_ == nullptr) return 0;
  const std::optional<LiveCounts> live = CountLive(reader().AllManifests(snapshot_));
  if (!live || live->deletes.files > 0) return std::nullopt;
  // A summary is no source of the answer, but a writer that contradicts itself is not believed.
  const int64_t rows = live->data.rows;
  if (FindInteger(snapshot_->summary, "total-records").value_or(rows) != rows) return std::nullopt;
  return rows < live->data.files ? std::nullopt : std::optional(rows);
}

std::map<table::FieldId, table::ColumnStats> Table::Statistics() const {
  if (snapshot_ == nullptr || snapshot_->manifest_list.empty()) return {};
  const ManifestReader reader = this->reader();
  // A change that is rolled back frees its schema's id for another.
  std::string kind = "statistics";
  for (const table::Field& field : schema().fields) {
    kind += Format(",{}:{}", static_cast<int32_t>(field.id), static_cast<int>(field.type.kind));
  }
  std::string key = reader.CacheKey(kind, snapshot_->manifest_list, snapshot_->id);
  auto stats = options_.cache->Find<TableStats>(key);
  if (!stats) {
    stats = std::make_shared<TableStats>(SumStatistics(reader, *snapshot_, schema()));
    options_.cache->Put(std::move(key), stats, SizeInMemory(*stats));
  }
  return *stats;
}

ManifestReader Table::reader() const {
  return {env_.store, *metadata_, options_.moved_to, options_.cache.get()};
}

std::shared_ptr<Table> OpenTable(const storage::Env& env, const std::string& metadata_file,
                                 ReadOptions options) {
  auto metadata =
      std::make_shared<Metadata>(ParseMetadata(env.store.Get(metadata_file), metadata_file));
  return std::make_shared<Table>(env, std::move(metadata), std::move(options));
}

}  // namespace tarn::iceberg
