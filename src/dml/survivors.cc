#include "dml/survivors.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "scan/reader.h"

namespace tarn::dml {
namespace {

constexpr int64_t kBytesPerReader = 32 << 20;
constexpr int64_t kLargeFileBytes = 4 << 20;

void ReadSurvivors(const Workspace& workspace, const FileDeletes& file,
                   const table::Schema& projection, scan::PositionDeletes& earlier,
                   const std::function<void(const write::Batch&)>& visit) {
  scan::Reader reader(workspace.env(), file.task, projection, earlier);
  auto deleted = file.positions.begin();
  const auto end = file.positions.end();
  std::vector<int32_t> kept;
  while (const write::Batch rows = reader.Next()) {
    workspace.ThrowIfStopped();
    const std::span<const int64_t> positions = reader.positions();
    kept.clear();
    for (int32_t row = 0; row < std::ssize(positions); ++row) {
      const auto position = static_cast<uint64_t>(positions[row]);
      while (deleted != end && *deleted < position) ++deleted;
      if (deleted == end || *deleted != position) kept.push_back(row);
    }
    if (kept.size() == positions.size()) {
      visit(rows);
    } else if (!kept.empty()) {
      visit(write::TakeRows(*rows, kept, workspace.env().memory.pool()));
    }
  }
}

bool StandsAlone(const table::DataFile& file, const WriteSettings& settings) {
  return file.size_bytes >= kLargeFileBytes && file.spec_id == settings.spec.id &&
         (settings.order.fields.empty() || file.sort_order_id == settings.order.id);
}

}  // namespace

size_t CountReaders(const Workspace& workspace) {
  return std::clamp<size_t>(workspace.memory_bytes() / kBytesPerReader, 1, workspace.env().threads);
}

int64_t CountSurvivors(const Workspace& workspace, const FileDeletes& file,
                       scan::PositionDeletes& earlier) {
  const bool by_value = std::ranges::any_of(file.task.deletes.own(), [](const auto& deletes) {
    return deletes->content == table::FileContent::kEqualityDeletes;
  });
  // Old imports give a count of 0 or -1 for Avro files.
  const int64_t rows = file.task.file.rows;
  if (by_value || rows <= 0) {
    int64_t count = 0;
    ReadSurvivors(workspace, file, {}, earlier,
                  [&count](const write::Batch& batch) { count += batch->num_rows(); });
    return count;
  }
  // Earlier deletes may name positions that the file does not have.
  return rows - static_cast<int64_t>((earlier.For(file.task) | file.positions).rank(rows - 1));
}

DataFiles RewriteSurvivors(Workspace& workspace, std::span<const FileDeletes> files,
                           scan::PositionDeletes& earlier, TableWriter& writer) {
  const WriteSettings& settings = writer.settings();
  std::vector<const FileDeletes*> alone;
  std::vector<const FileDeletes*> together;
  for (const FileDeletes& file : files) {
    (StandsAlone(file.task.file, settings) ? alone : together).push_back(&file);
  }
  // Older rows first, as they were written.
  std::ranges::stable_sort(together, {},
                           [](const FileDeletes* file) { return file->task.sequence_number; });
  const size_t readers = CountReaders(workspace);
  ParallelFor(together.size(), readers, [&](size_t i) {
    TableWriter::Lane lane(writer);
    ReadSurvivors(workspace, *together[i], settings.schema, earlier,
                  [&lane](const write::Batch& rows) { lane.Write(rows); });
  });
  DataFiles result = writer.Finish();

  const FileBudget budget =
      FitFile(settings, workspace.memory_bytes() / 2 / static_cast<int64_t>(readers));
  std::vector<DataFiles> written(alone.size());
  ParallelFor(alone.size(), readers, [&](size_t i) {
    RollingWriter copy(workspace, settings, alone[i]->task.file.partition, budget);
    ReadSurvivors(workspace, *alone[i], settings.schema, earlier,
                  [&copy](const write::Batch& rows) { copy.Write(rows); });
    written[i] = copy.Finish();
  });
  for (DataFiles& more : written) Append(std::move(more), result);
  return result;
}

}  // namespace tarn::dml
