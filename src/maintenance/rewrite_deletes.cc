#include "maintenance/rewrite_deletes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/parallel.h"
#include "dml/delete_files.h"
#include "dml/settings.h"
#include "iceberg/partition_filter.h"
#include "iceberg/partition_set.h"
#include "maintenance/census.h"
#include "maintenance/survey.h"
#include "scan/position_delete_file.h"
#include "write/delete_writer.h"

namespace tarn::maintenance {
namespace {

constexpr int64_t kWriterBytes = 32 << 20;

struct ByPath {
  bool operator()(const table::ScanTask* left, const table::ScanTask* right) const {
    return left->recorded_path < right->recorded_path;
  }
};

using Positions = std::map<const table::ScanTask*, roaring::Roaring64Map, ByPath>;

Positions ReadLive(const Work& work, const Inventory& base, const DeleteGroup& group) {
  Positions live;
  std::mutex mutex;
  ParallelFor(group.size(), kIoThreads, [&](size_t i) {
    write::ThrowIfStopped(work.stop);
    for (const auto& [path, rows] : scan::ReadPositionDeleteFile(work.env(), group[i]->file)) {
      const table::ScanTask* task = base.FindDeletedFrom(*group[i], path);
      const std::scoped_lock lock(mutex);
      if (task != nullptr) live[task] |= rows;
    }
  });
  return live;
}

// The contents of each new file. All of one data file's positions go into one.
std::vector<Positions> Divide(Positions live, const DeleteGroup& group, int64_t target_bytes,
                              bool by_data_file) {
  table::DataFile all;
  for (const iceberg::ManifestEntry* entry : group) {
    all.rows += entry->file.rows;
    all.size_bytes += entry->file.size_bytes;
  }
  std::vector<Positions> parts;
  int64_t rows = 0;
  while (!live.empty()) {
    auto node = live.extract(live.begin());
    if (parts.empty() || by_data_file || BytesOf(all, rows) >= target_bytes) {
      parts.emplace_back();
      rows = 0;
    }
    rows += static_cast<int64_t>(node.mapped().cardinality());
    parts.back().insert(std::move(node));
  }
  return parts;
}

table::DataFile Write(dml::Workspace& workspace, const std::string& folder, const Positions& part) {
  std::map<std::string, roaring::Roaring64Map> rows;
  for (const auto& [task, positions] : part) rows.emplace(task->recorded_path, positions);
  table::DataFile file = write::WritePositionDeletes(workspace.env(), folder, rows);
  workspace.AddFile(file.path);
  file.spec_id = part.begin()->first->file.spec_id;
  file.partition = part.begin()->first->file.partition;
  return file;
}

// `edit` removes the old files. In format v2 it adds the new ones too. Vectors are written by each
// attempt, since they must hold all that is deleted from their files by then.
class DeleteSwap final : public iceberg::Change {
 public:
  DeleteSwap(const Work& work, const Inventory& base, iceberg::SnapshotEdit edit,
             std::vector<std::string> needing_vectors)
      : work_(work),
        base_(base),
        edit_(std::move(edit)),
        needing_vectors_(std::move(needing_vectors)) {}

  const Tally& tally() const { return tally_; }
  const iceberg::TableName& table() const override { return work_.table; }

  // A rollback may bring back data files whose positions were left out.
  void CheckConflicts(const storage::Env& /*env*/, const iceberg::Metadata* latest) const override {
    const iceberg::SnapshotId read = base_.table().snapshot()->id;
    const auto follows = [&](const iceberg::Snapshot* snapshot) {
      return snapshot->id == read || snapshot->parent_id == read;
    };
    if (latest == nullptr || latest->format_version != base_.metadata().format_version ||
        std::ranges::none_of(latest->Ancestors(latest->FindHead(work_.branch)), follows)) {
      throw Error(Code::kConflict,
                  "table {} was rolled back, replaced or upgraded while its delete files were "
                  "rewritten; try again",
                  iceberg::ToString(table()));
    }
  }

  iceberg::TableCommit Prepare(const storage::Env& env, const iceberg::Metadata* latest,
                               std::vector<std::string>& written) const override {
    iceberg::SnapshotEdit edit = edit_;
    if (!needing_vectors_.empty()) AddVectors(*latest, edit, written);
    tally_ = {};
    for (const table::DataFile& file : edit.removed_delete_files) tally_.removed.Add(file);
    for (const table::DataFile& file : edit.added_files) tally_.added.Add(file);
    return iceberg::SnapshotChange(std::move(edit)).Prepare(env, latest, written);
  }

  bool IsIn(const iceberg::Metadata& latest) const override {
    return latest.FindSnapshot(edit_.snapshot_id) != nullptr;
  }

 private:
  void AddVectors(const iceberg::Metadata& latest, iceberg::SnapshotEdit& edit,
                  std::vector<std::string>& written) const {
    const Inventory now(work_.env(), iceberg::MetadataPtr(iceberg::MetadataPtr(), &latest),
                        work_.branch, base_.table().options().cache);
    std::vector<dml::FileDeletes> files;
    for (const std::string& path : needing_vectors_) {
      const table::ScanTask* task = now.Find(path);
      if (task != nullptr && !HasVector(*task)) files.push_back({.task = *task});
    }
    dml::Workspace workspace = work_.MakeWorkspace(kWriterBytes);
    dml::AddDeletionVectors(workspace, latest.data_folder(), files, deletes_, edit);
    std::ranges::move(workspace.ReleaseFiles(), std::back_inserter(written));
  }

  const Work& work_;
  const Inventory& base_;
  iceberg::SnapshotEdit edit_;
  std::vector<std::string> needing_vectors_;
  mutable scan::PositionDeletes deletes_{work_.env()};
  mutable Tally tally_;
};

std::vector<DeleteGroup> Choose(const Inventory& inventory, const RewriteOptions& options,
                                const table::Predicate& filter) {
  const iceberg::Metadata& metadata = inventory.metadata();
  const iceberg::PartitionFilters partitions(filter, metadata.schema(), metadata);
  std::vector<Candidate> candidates;
  for (size_t i = 0; i < inventory.deletes().size(); ++i) {
    const table::DataFile& file = inventory.deletes()[i].file;
    if (IsPositionFile(file) &&
        partitions.For({.spec_id = file.spec_id}).MayMatch(file.partition)) {
      candidates.push_back({i, iceberg::PartitionKey(file), file.size_bytes});
    }
  }
  std::vector<DeleteGroup> groups;
  for (const std::vector<size_t>& indices : ChooseGroups(candidates, options)) {
    DeleteGroup& group = groups.emplace_back();
    for (const size_t i : indices) group.push_back(&inventory.deletes()[i]);
  }
  return groups;
}

}  // namespace

Tally MergeDeletes(const Work& work, const Inventory& base, std::span<const DeleteGroup> groups,
                   int64_t target_bytes, bool by_data_file) {
  const bool vectors = base.metadata().format_version >= 3;
  iceberg::SnapshotEdit edit{.table = work.table,
                             .snapshot_id = iceberg::NewSnapshotId(work.env().random),
                             .branch = work.branch,
                             .operation = "replace"};
  dml::Workspace files = work.MakeWorkspace(kWriterBytes);
  std::set<std::string> needing_vectors;
  Tally expected;
  for (const DeleteGroup& group : groups) {
    int64_t sequence_number = 0;
    for (const iceberg::ManifestEntry* entry : group) {
      edit.removed_delete_files.push_back(entry->file);
      expected.removed.Add(entry->file);
      sequence_number = std::max(sequence_number, entry->sequence_number);
    }
    const std::vector<Positions> parts =
        Divide(ReadLive(work, base, group), group, target_bytes, by_data_file || vectors);
    expected.added.files += std::ssize(parts);
    if (work.dry_run) continue;
    if (vectors) {
      for (const Positions& part : parts)
        needing_vectors.insert(part.begin()->first->recorded_path);
      continue;
    }
    dml::DataFiles written(parts.size());
    ParallelFor(parts.size(), kIoThreads, [&](size_t i) {
      written[i] = Write(files, base.metadata().data_folder(), parts[i]);
    });
    // With the number of the newest that they stand for, scans of later data files leave them out.
    for (const table::DataFile& file : written) edit.sequence_numbers[file.path] = sequence_number;
    dml::Append(std::move(written), edit.added_files);
  }
  if (work.dry_run || groups.empty()) return expected;
  const DeleteSwap swap(work, base, std::move(edit),
                        {needing_vectors.begin(), needing_vectors.end()});
  work.Commit(base.metadata(), swap, files);
  return swap.tally();
}

Tally RewriteDeleteFiles(const Work& work, const RewriteOptions& options,
                         const table::Predicate& filter) {
  const Survey survey(work);
  const Inventory& base = survey.inventory;
  const std::vector<DeleteGroup> groups = Choose(base, options, filter);
  const bool by_data_file = !dml::ReadChangeSettings(base.metadata(), table::Operation::kDelete)
                                 .delete_file_per_partition;
  const size_t step = GroupsPerCommit(groups.size(), options);
  Tally tally;
  for (size_t first = 0; first < groups.size(); first += step) {
    const auto batch = std::span(groups).subspan(first, std::min(step, groups.size() - first));
    try {
      tally += MergeDeletes(work, base, batch, options.sizes.target_bytes, by_data_file);
    } catch (const Error& error) {
      if (!MayGoOnAfter(error, options)) throw;
      log::Warning(Format("some delete files stay as they are: {}", error.what()));
    }
  }
  return tally;
}

}  // namespace tarn::maintenance
