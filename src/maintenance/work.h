#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/lake.h"
#include "dml/workspace.h"
#include "iceberg/change.h"
#include "table/data_file.h"

namespace tarn::maintenance {

// Sees new data files just before their commit, which may yet fail.
using Preview =
    std::function<void(const std::vector<table::DataFile>& files, const std::stop_token& stop)>;

// One table's maintenance: on what, for whom, and with how much.
struct Work {
  const catalog::Lake& lake;
  iceberg::TableName table;
  std::string branch{iceberg::kMainBranch};
  bool automatic = false;
  bool dry_run = false;
  std::stop_token stop;
  Preview preview;  // May be empty.

  const storage::Env& env() const { return lake.env; }
  int64_t memory_bytes() const { return env().memory.limit_bytes() / (automatic ? 4 : 2); }

  iceberg::MetadataPtr Load() const;  // Code::kNotFound if the table is gone.
  dml::Workspace MakeWorkspace(int64_t memory_bytes) const;

  // Commits in the table's turn. `files` gives up the change's files unless it surely failed.
  void Commit(const iceberg::Metadata& base, const iceberg::Change& change,
              dml::Workspace& files) const;
  // The same, for a caller that has the turn.
  void CommitNow(const iceberg::Change& change, dml::Workspace& files) const;
};

struct FileCount {
  int64_t files = 0;
  int64_t bytes = 0;

  void Add(const table::DataFile& file);
  FileCount& operator+=(const FileCount& other);
};

// What a step did or, in a dry run, is expected to do.
struct Tally {
  FileCount removed;
  FileCount added;
  FileCount removed_deletes;  // By a rewrite of data files.
  int64_t failed_files = 0;
  bool committed = false;  // Even if no file came or went.

  bool empty() const {
    return !committed && removed.files + added.files + removed_deletes.files == 0;
  }
  Tally& operator+=(const Tally& other);
};

// Runs `step`, and adds it to the maintenance log if it changed something or threw.
Tally Logged(const Work& work, const std::string& action, const std::function<Tally()>& step);

}  // namespace tarn::maintenance
