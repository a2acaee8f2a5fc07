#include "maintenance/data_swap.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/error.h"
#include "dml/delete_files.h"
#include "maintenance/dangling.h"

namespace tarn::maintenance {
namespace {

constexpr int64_t kDeleteWriterBytes = 32 << 20;

std::set<std::string> EqualityDeletesOf(const table::ScanTask& task) {
  std::set<std::string> paths;
  for (const auto& file : task.deletes.own()) {
    if (file->content == table::FileContent::kEqualityDeletes) paths.insert(file->path);
  }
  return paths;
}

}  // namespace

DataSwap::DataSwap(const Work& work, const Inventory& base, std::vector<WrittenGroup> groups,
                   scan::PositionDeletes& deletes, SwapOptions options)
    : work_(work),
      base_(base),
      groups_(std::move(groups)),
      deletes_(deletes),
      options_(options),
      snapshot_id_(iceberg::NewSnapshotId(work.env().random)),
      sequence_number_(base.table().snapshot()->sequence_number) {
  for (const WrittenGroup& group : groups_) dml::Append(group.rows->Files(), new_files_);
}

void DataSwap::Conflict(const std::string& cause) const {
  throw Error(Code::kConflict,
              "another writer changed table {} while its files were rewritten: {}; try again",
              iceberg::ToString(table()), cause);
}

void DataSwap::CheckConflicts(const storage::Env& /*env*/, const iceberg::Metadata* latest) const {
  const iceberg::Metadata& base = base_.metadata();
  if (latest == nullptr || latest->uuid != base.uuid || latest->FindHead(work_.branch) == nullptr) {
    Conflict("it was dropped or replaced");
  }
  // An upgrade gives rows ids that the new files lack.
  if (latest->format_version != base.format_version) Conflict("its format was upgraded");
}

void DataSwap::Rehearse() const {
  const iceberg::MetadataPtr latest = work_.lake.catalog.Load(table());
  CheckConflicts(work_.env(), latest.get());
  Carried carried;
  Plan(*latest, carried);
}

// Those that came since must apply to the new files just as they do to the old.
void DataSwap::CheckEqualityDeletes(const Inventory& now, const Group& group,
                                    const table::ScanTask& read,
                                    const table::ScanTask& current) const {
  std::set<std::string> fresh = EqualityDeletesOf(current);
  for (const std::string& path : EqualityDeletesOf(read)) {
    if (fresh.erase(path) == 0) Conflict(Format("it no longer has the deletes in {}", path));
  }
  const bool moves = read.file.spec_id != group.spec_id;
  if (fresh.empty() && !moves) return;
  for (const iceberg::ManifestEntry& entry : now.deletes()) {
    if (entry.file.content != table::FileContent::kEqualityDeletes) continue;
    const bool reaches = options_.keep_sequence_number && entry.sequence_number > sequence_number_;
    const bool astray = moves && !now.metadata().SpecById(entry.file.spec_id).unpartitioned();
    if (fresh.contains(entry.file.path) ? !reaches || astray : reaches && astray) {
      Conflict(Format("the deletes in {} would not fit the new files", entry.file.path));
    }
  }
}

iceberg::SnapshotEdit DataSwap::Plan(const iceberg::Metadata& latest, Carried& carried) const {
  const Inventory now(work_.env(), iceberg::MetadataPtr(iceberg::MetadataPtr(), &latest),
                      work_.branch, base_.table().options().cache);
  iceberg::SnapshotEdit edit{.table = table(),
                             .snapshot_id = snapshot_id_,
                             .branch = work_.branch,
                             .operation = "replace",
                             .added_files = new_files_};
  Replacement replacement;
  std::vector<table::ScanTask> inputs;
  for (const WrittenGroup& written : groups_) {
    for (const table::ScanTask* read : written.group->tasks) {
      const table::ScanTask* current = now.Find(read->recorded_path);
      if (current == nullptr || current->sequence_number != read->sequence_number) {
        Conflict(Format("it no longer has the file {}", read->recorded_path));
      }
      if (current->file.first_row_id != read->file.first_row_id)
        Conflict("its rows were given ids");
      CheckEqualityDeletes(now, *written.group, *read, *current);
      replacement.removed.insert(current);
      edit.removed_data_files.push_back(current->file);
      inputs.push_back(*current);
    }
  }

  deletes_.Prefetch(inputs);
  auto current = inputs.begin();
  for (const auto& [group, rows] : groups_) {
    for (size_t i = 0; i < group->tasks.size(); ++i, ++current) {
      const roaring::Roaring64Map folded = deletes_.For(*group->tasks[i]);
      const roaring::Roaring64Map deleted = deletes_.For(*current);
      if (!folded.isSubset(deleted)) {
        Conflict(Format("deleted rows of {} have come back", current->recorded_path));
      }
      for (const uint64_t position : deleted - folded) {
        if (const auto row = rows->Find(i, static_cast<int64_t>(position))) {
          carried[row->file].add(static_cast<uint64_t>(row->position));
        }
      }
    }
  }

  if (options_.keep_sequence_number && !new_files_.empty()) {
    replacement.added_at = sequence_number_;
    for (const table::DataFile& file : new_files_) {
      edit.sequence_numbers[file.path] = sequence_number_;
    }
  }
  edit.removed_delete_files = FindDangling(now, replacement, deletes_, options_.read_all_deletes);
  return edit;
}

iceberg::TableCommit DataSwap::Prepare(const storage::Env& env, const iceberg::Metadata* latest,
                                       std::vector<std::string>& written) const {
  Carried carried;
  iceberg::SnapshotEdit edit = Plan(*latest, carried);
  std::vector<dml::FileDeletes> files;
  for (auto& [file, positions] : carried) {
    files.push_back({.task = {.file = *file}, .positions = std::move(positions)});
  }
  dml::Workspace workspace = work_.MakeWorkspace(kDeleteWriterBytes);
  (latest->format_version >= 3 ? dml::AddDeletionVectors : dml::AddDeletesByFile)(
      workspace, latest->data_folder(), files, deletes_, edit);
  std::ranges::move(workspace.ReleaseFiles(), std::back_inserter(written));

  tally_ = {};
  for (const table::DataFile& file : edit.removed_data_files) tally_.removed.Add(file);
  for (const table::DataFile& file : edit.removed_delete_files) tally_.removed_deletes.Add(file);
  for (const table::DataFile& file : new_files_) tally_.added.Add(file);
  return iceberg::SnapshotChange(std::move(edit)).Prepare(env, latest, written);
}

bool DataSwap::IsIn(const iceberg::Metadata& latest) const {
  return latest.FindSnapshot(snapshot_id_) != nullptr;
}

}  // namespace tarn::maintenance
