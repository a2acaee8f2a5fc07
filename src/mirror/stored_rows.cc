#include "mirror/stored_rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <mutex>
#include <utility>

#include "base/error.h"
#include "scan/reader.h"

namespace tarn::mirror {
namespace {

// Tables are applied side by side, but the budget has room for one index to be rebuilt at a time.
std::mutex rebuild_mutex;

// A delete file applies only within its own partition, and a mirror's have none.
void RequireMirrorFile(const table::ScanTask& task) {
  if (task.file.spec_id != 0 || !task.file.partition.empty() || !task.equality_fields.empty()) {
    throw Error(Code::kCorrupt, "another engine has partitioned it or written equality deletes");
  }
}

RunPtr IndexFile(const storage::Env& env, const Layout& layout, const LiveFile& file,
                 const std::stop_token& stop) {
  const std::scoped_lock lock(rebuild_mutex);
  table::Schema projection;
  for (const int column : layout.key_columns) {
    projection.fields.push_back(layout.schema.fields[column]);
  }
  if (layout.has_metadata_columns()) {
    projection.fields.push_back(layout.schema.fields[layout.source_columns]);
  }
  const int64_t now = env.clock.Now().time_since_epoch().count();
  RunBuilder run(layout.index_folder, env.random, layout.limits.index_bytes);
  scan::PositionDeletes none(env);
  scan::Reader reader(env, file.task, projection, none);
  while (const auto batch = reader.Next()) {
    if (stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    arrow::ArrayVector keys = batch->columns();
    std::shared_ptr<arrow::TimestampArray> inserted_at;
    if (layout.has_metadata_columns()) {
      inserted_at = std::static_pointer_cast<arrow::TimestampArray>(keys.back());
      keys.pop_back();
    }
    const std::vector<KeyHash> hashes = HashKeys(keys, layout.hash_seed);
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      const int64_t position = reader.positions()[i];
      if (file.deleted.contains(position)) continue;
      run.Add(hashes[i], position, inserted_at ? (*inserted_at)[i].value_or(now) : now);
    }
  }
  return run.Finish(file.task.file.path);
}

}  // namespace

StoredRows::StoredRows(const storage::Env& env, const Layout& layout,
                       const std::vector<table::ScanTask>& tasks, const std::stop_token& stop) {
  scan::PositionDeletes deletes(env);
  deletes.Prefetch(tasks);
  for (const table::ScanTask& task : tasks) {
    RequireMirrorFile(task);
    LiveFile& file = AddFile(task);
    for (const uint64_t position : deletes.For(task)) file.deleted.add(position);
  }
  index_ = std::make_unique<KeyIndex>(layout.index_folder, files_, env.random);
  for (const LiveFile* file : index_->FindUncovered()) {
    index_->Add(IndexFile(env, layout, *file, stop));
    index_->Maintain();
  }
}

LiveFile& StoredRows::AddFile(table::ScanTask task) {
  LiveFile& file = files_[task.file.path];
  if (task.file.stats.contains(table::kRowIdId)) file.stores_row_ids = true;
  task.deletes = {};
  task.file.stats = {};
  file.task = std::move(task);
  return file;
}

void StoredRows::Add(const IndexedFile& written) {
  AddFile({.file = written.file, .recorded_path = written.file.path}).stores_row_ids =
      written.stores_row_ids;
  index_->Add(written.run);
}

int64_t StoredRows::CountRows() const {
  int64_t rows = 0;
  for (const auto& [path, file] : files_) {
    rows += file.task.file.rows - static_cast<int64_t>(file.deleted.cardinality());
  }
  return rows;
}

}  // namespace tarn::mirror
