#include "mirror/stored_rows.h"

#include <set>
#include <utility>

#include "base/error.h"
#include "mirror/index_files.h"
#include "scan/position_deletes.h"

namespace tarn::mirror {
namespace {

void RequireMirrorFile(const table::ScanTask& task) {
  if (!task.equality_fields.empty()) {
    throw Error(Code::kCorrupt, "another engine has written equality deletes to it");
  }
}

}  // namespace

StoredRows::StoredRows(const storage::Env& env, const Layout& layout,
                       const std::vector<table::ScanTask>& tasks, const std::stop_token& stop) {
  AddFiles(env, tasks);
  Reindex(env, layout, stop);
}

void StoredRows::Follow(const storage::Env& env, const Layout& layout,
                        std::vector<table::ScanTask> tasks, const std::stop_token& stop) {
  std::set<std::string> staying;
  for (const table::ScanTask& task : tasks) {
    RequireMirrorFile(task);
    const auto found = files_.find(task.file.path);
    if (found == files_.end()) continue;
    staying.insert(task.file.path);
    found->second.task.file.first_row_id = task.file.first_row_id;
  }
  std::erase_if(tasks,
                [&](const table::ScanTask& task) { return staying.contains(task.file.path); });
  std::erase_if(files_, [&](const auto& entry) { return !staying.contains(entry.first); });
  AddFiles(env, tasks);
  index_->Rebind();
  CoverAll(env, layout, stop);
}

void StoredRows::Reindex(const storage::Env& env, const Layout& layout,
                         const std::stop_token& stop) {
  index_.reset();
  index_ = std::make_unique<KeyIndex>(layout.index_folder, files_, env.random);
  CoverAll(env, layout, stop);
}

void StoredRows::AddFiles(const storage::Env& env, const std::vector<table::ScanTask>& tasks) {
  scan::PositionDeletes deletes(env);
  deletes.Prefetch(tasks);
  for (const table::ScanTask& task : tasks) {
    RequireMirrorFile(task);
    LiveFile& file = AddFile(task);
    for (const uint64_t position : deletes.For(task)) file.deleted.add(position);
  }
}

void StoredRows::CoverAll(const storage::Env& env, const Layout& layout,
                          const std::stop_token& stop) {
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
