#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "storage/env.h"
#include "table/scan_task.h"

namespace tarn::scan {

class DeletedKeys;

// The keys of the equality delete files of one scan, all in memory. A file is read and hashed once,
// however many tasks it applies to. Safe from any thread.
class EqualityIndex {
 public:
  explicit EqualityIndex(const storage::Env& env);
  ~EqualityIndex();

  // Of the files that compare just `fields`.
  DeletedKeys& KeysOf(const std::vector<table::Field>& fields);

 private:
  storage::Env env_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<DeletedKeys>> keys_;
};

// The equality deletes of one task. A row costs one probe for each set of compared columns, however
// many files there are. NULL equals NULL.
class EqualityDeletes {
 public:
  // Reads those of the task's files that `index` lacks. `index` must outlive this.
  EqualityDeletes(EqualityIndex& index, const table::ScanTask& task);

  // The columns to compare. None if the task has no equality deletes.
  const std::vector<table::Field>& fields() const { return fields_; }
  // Sets `live` to 0 for each deleted row. `columns` are those of fields().
  void Apply(std::span<const std::shared_ptr<arrow::Array>> columns, std::span<uint8_t> live) const;

 private:
  struct Probe {
    const DeletedKeys* keys;
    std::vector<size_t> columns;  // Indices into fields().
    std::vector<bool> files;      // Which of the files in `keys` apply.
  };

  std::vector<table::Field> fields_;
  std::vector<Probe> probes_;
};

}  // namespace tarn::scan
