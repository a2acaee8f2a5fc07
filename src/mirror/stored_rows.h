#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "mirror/index/key_index.h"
#include "mirror/layout.h"
#include "mirror/row_writer.h"
#include "storage/env.h"

namespace tarn::mirror {

// A table's data files and deleted rows, with a key index that covers them all.
class StoredRows {
 public:
  // Reads the delete files, and the key columns of each data file that the index lacks.
  // Throws Code::kCorrupt for files that a mirror could not delete rows from.
  StoredRows(const storage::Env& env, const Layout& layout,
             const std::vector<table::ScanTask>& tasks, const std::stop_token& stop);

  // Takes over `tasks`, which a compaction made of these rows. Only new files are read.
  void Follow(const storage::Env& env, const Layout& layout, std::vector<table::ScanTask> tasks,
              const std::stop_token& stop);

  // Takes to the index in the layout's folder, and adds what that lacks.
  void Reindex(const storage::Env& env, const Layout& layout, const std::stop_token& stop);

  LiveFiles& files() { return files_; }
  KeyIndex& index() { return *index_; }
  int64_t CountRows() const;
  void Add(const IndexedFile& written);

 private:
  LiveFile& AddFile(table::ScanTask task);
  void AddFiles(const storage::Env& env, const std::vector<table::ScanTask>& tasks);
  void CoverAll(const storage::Env& env, const Layout& layout, const std::stop_token& stop);

  LiveFiles files_;
  std::unique_ptr<KeyIndex> index_;
};

}  // namespace tarn::mirror
