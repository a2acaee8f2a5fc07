#include "dml/delete_files.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "dml/partitioner.h"
#include "dml/rolling_writer.h"
#include "write/delete_writer.h"
#include "write/vector_writer.h"

namespace tarn::dml {
namespace {

using Positions = std::map<std::string, roaring::Roaring64Map>;

constexpr size_t kVectorsPerFile = 1024;
constexpr int64_t kBytesPerWriter = 8 << 20;

size_t CountWriters(const Workspace& workspace) {
  return std::clamp<size_t>(workspace.memory_bytes() / kBytesPerWriter, 1, kIoThreads);
}

void PlaceBeside(const table::DataFile& data, table::DataFile& deletes) {
  deletes.spec_id = data.spec_id;
  deletes.partition = data.partition;
}

// `data` is any of the files that `positions` names.
table::DataFile WriteDeletes(Workspace& workspace, const std::string& folder,
                             const Positions& positions, const table::DataFile& data) {
  workspace.ThrowIfStopped();
  table::DataFile deletes = write::WritePositionDeletes(workspace.env(), folder, positions);
  workspace.AddFile(deletes.path);
  PlaceBeside(data, deletes);
  return deletes;
}

// The task with only the position delete files that name no other data file.
table::ScanTask WithOwnDeletes(table::ScanTask task) {
  const table::DeleteFiles all = std::exchange(task.deletes, {});
  for (const auto& deletes : all.own()) {
    if (deletes->content == table::FileContent::kPositionDeletes &&
        table::OnlyDataFile(*deletes) == task.path_in_deletes()) {
      task.deletes.Add(deletes);
    }
  }
  return task;
}

}  // namespace

void AddDeletionVectors(Workspace& workspace, const std::string& folder,
                        std::span<const FileDeletes> files, scan::PositionDeletes& earlier,
                        iceberg::SnapshotEdit& edit) {
  while (!files.empty()) {
    workspace.ThrowIfStopped();
    Positions positions;
    std::map<std::string, const table::DataFile*> data;
    for (; !files.empty() && positions.size() < kVectorsPerFile; files = files.subspan(1)) {
      const table::ScanTask& task = files.front().task;
      positions[task.path_in_deletes()] = earlier.For(task) | files.front().positions;
      data[task.path_in_deletes()] = &task.file;
    }
    DataFiles vectors = write::WriteDeletionVectors(workspace.env(), folder, positions);
    workspace.AddFile(vectors.front().path);
    auto vector = vectors.begin();
    for (const auto& [path, file] : data) PlaceBeside(*file, *vector++);
    Append(std::move(vectors), edit.added_files);
  }
}

void AddDeletesByFile(Workspace& workspace, const std::string& folder,
                      std::span<const FileDeletes> files, scan::PositionDeletes& earlier,
                      iceberg::SnapshotEdit& edit) {
  DataFiles written(files.size());
  std::vector<table::DeleteFiles> replaced(files.size());
  ParallelFor(files.size(), CountWriters(workspace), [&](size_t i) {
    const table::ScanTask task = WithOwnDeletes(files[i].task);
    Positions positions;
    positions[task.path_in_deletes()] = earlier.For(task) | files[i].positions;
    written[i] = WriteDeletes(workspace, folder, positions, task.file);
    replaced[i] = task.deletes;
  });
  Append(std::move(written), edit.added_files);
  for (const table::DeleteFiles& deletes : replaced) {
    for (const auto& file : deletes.own()) edit.removed_delete_files.push_back(*file);
  }
}

void AddDeletesByPartition(Workspace& workspace, const std::string& folder,
                           std::span<const FileDeletes> files, iceberg::SnapshotEdit& edit) {
  std::map<int32_t, std::map<Tuple, size_t, TupleLess>> places;  // By spec and partition.
  std::vector<std::vector<const FileDeletes*>> groups;
  for (const FileDeletes& file : files) {
    const table::DataFile& data = file.task.file;
    const auto [place, added] = places[data.spec_id].try_emplace(data.partition, groups.size());
    if (added) groups.emplace_back();
    groups[place->second].push_back(&file);
    edit.referenced_data_files.insert(file.task.path_in_deletes());
  }
  DataFiles written(groups.size());
  ParallelFor(groups.size(), CountWriters(workspace), [&](size_t i) {
    Positions positions;
    for (const FileDeletes* file : groups[i]) {
      positions[file->task.path_in_deletes()] = file->positions;
    }
    written[i] = WriteDeletes(workspace, folder, positions, groups[i].front()->task.file);
  });
  Append(std::move(written), edit.added_files);
}

}  // namespace tarn::dml
