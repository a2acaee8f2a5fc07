#include "iceberg/snapshot_builder.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "base/parallel.h"
#include "iceberg/manifest_cache.h"
#include "iceberg/manifest_merge.h"
#include "iceberg/removals.h"
#include "iceberg/rows_origin.h"
#include "iceberg/snapshot_writer.h"
#include "iceberg/summary.h"

namespace tarn::iceberg {
namespace {

using table::DataFile;

// So that a manifest which is searched and then rewritten is fetched once.
constexpr size_t kCacheBytes = size_t{16} << 20;

class SnapshotBuilder {
 public:
  SnapshotBuilder(const storage::Env& env, const SnapshotEdit& edit, const Metadata& metadata,
                  std::vector<std::string>& written)
      : edit_(edit),
        metadata_(metadata),
        parent_(metadata.FindHead(edit.branch)),
        snapshot_{
            .id = edit.snapshot_id,
            .parent_id = parent_ != nullptr ? std::optional(parent_->id) : std::nullopt,
            .sequence_number = metadata.format_version > 1 ? metadata.last_sequence_number + 1 : 0,
            .timestamp_ms = metadata.last_updated_ms,
            .operation = edit.operation,
            .summary = edit.summary,
            .schema_id = metadata.current_schema_id},
        reader_(env.store, metadata, std::nullopt, &cache_),
        manifests_(ParentManifests()),
        removals_(edit, reader_, manifests_),
        writer_(env, metadata, snapshot_, written) {}

  Snapshot Build() {
    std::map<std::pair<bool, int32_t>, Group> groups;
    for (const ManifestFile& manifest : manifests_) {
      Group& group = groups[{manifest.deletes, manifest.spec_id}];
      (removals_.Touch(manifest) ? group.rewritten : group.kept).push_back(manifest);
    }
    for (const DataFile& file : edit_.added_files) {
      groups[{file.content != table::FileContent::kData, file.spec_id}].added.push_back(&file);
    }
    for (auto& [kind, group] : groups) Write(group);
    writer_.Finish();
    Summarize(ParentTotals(), added_, removed_, snapshot_);
    snapshot_.summary["changed-partition-count"] = std::to_string(changed_partitions_.size());
    if (parent_ != nullptr && edit_.operation == "replace") {
      snapshot_.summary.merge(SummaryOfSameRows(*parent_));
    }
    return snapshot_;
  }

 private:
  // What can share a manifest.
  struct Group {
    std::vector<ManifestFile> kept;
    std::vector<ManifestFile> rewritten;
    std::vector<const DataFile*> added;
  };

  // Each has its counts. Those that row ids are about to rest on are not taken on trust.
  std::vector<ManifestFile> ParentManifests() const {
    std::vector<ManifestFile> manifests = reader_.LiveManifests(parent_);
    std::vector<ManifestFile*> uncounted;
    for (ManifestFile& manifest : manifests) {
      const bool needs_ids =
          metadata_.format_version >= 3 && !manifest.deletes && !manifest.first_row_id;
      if (!manifest.counts || needs_ids) uncounted.push_back(&manifest);
    }
    ParallelFor(uncounted.size(), kIoThreads, [&](size_t i) {
      ManifestCounts counts;
      reader_.Read(*uncounted[i], {}, [&](const ManifestEntry& entry) { counts.Count(entry); });
      uncounted[i]->counts = counts;
    });
    return manifests;
  }

  void Write(Group& group) {
    if (!group.added.empty()) {
      std::ranges::move(TakeManifestsToMerge(metadata_, group.kept),
                        std::back_inserter(group.rewritten));
    }
    std::ranges::stable_sort(group.rewritten, {}, &ManifestFile::min_sequence_number);
    reader_.ReadLive(group.rewritten, [&](ManifestEntry&& entry) { Carry(entry); });
    for (const DataFile* file : group.added) {
      added_.Count(*file);
      changed_partitions_.insert(PartitionKey(*file));
      const auto older = edit_.sequence_numbers.find(file->path);
      writer_.Add({.status = EntryStatus::kAdded,
                   .snapshot_id = snapshot_.id,
                   .sequence_number = older != edit_.sequence_numbers.end()
                                          ? older->second
                                          : snapshot_.sequence_number,
                   .file = *file});
    }
    for (ManifestFile& manifest : group.kept) writer_.Keep(std::move(manifest));
  }

  // Other engines find conflicts, and the files to expire, by the entries of removed files.
  void Carry(ManifestEntry& entry) {
    entry.status = EntryStatus::kExisting;
    if (removals_.Include(entry.file)) {
      entry.status = EntryStatus::kDeleted;
      entry.snapshot_id = snapshot_.id;
      removed_.Count(entry.file);
      changed_partitions_.insert(PartitionKey(entry.file));
    }
    writer_.Add(entry);
  }

  FileTotals ParentTotals() const {
    if (edit_.remove_all_files || manifests_.empty()) return removed_;
    const std::optional<FileTotals> stated = ReadTotals(parent_->summary, manifests_);
    if (stated && stated->size_bytes >= removed_.size_bytes) return *stated;
    FileTotals totals;
    reader_.ReadLive(manifests_, [&](const ManifestEntry& entry) { totals.Count(entry.file); });
    return totals;
  }

  const SnapshotEdit& edit_;
  const Metadata& metadata_;
  const Snapshot* parent_;  // Null if there is none.
  Snapshot snapshot_;
  ManifestCache cache_{kCacheBytes};
  ManifestReader reader_;
  std::vector<ManifestFile> manifests_;  // The parent's.
  Removals removals_;
  SnapshotWriter writer_;
  FileTotals added_;
  FileTotals removed_;
  std::unordered_set<std::string> changed_partitions_;
};

}  // namespace

Snapshot BuildSnapshot(const storage::Env& env, const SnapshotEdit& edit, const Metadata& metadata,
                       std::vector<std::string>& written) {
  return SnapshotBuilder(env, edit, metadata, written).Build();
}

}  // namespace tarn::iceberg
