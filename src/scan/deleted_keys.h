#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/env.h"
#include "table/scan_task.h"

namespace tarn::scan {

// One hash table for all equality delete files that compare the same columns: each key, and the
// files that hold it. Safe from any thread.
class DeletedKeys {
 public:
  DeletedKeys(const storage::Env& env, std::vector<table::Field> fields);
  ~DeletedKeys();

  // Reads those of `files` that are new, in parallel. The result stands for `files` in Apply().
  std::vector<bool> Load(std::span<const table::DataFile* const> files,
                         const std::shared_ptr<const table::NameMapping>& name_mapping);
  // Sets `live` to 0 for each row of `columns` that one of `files` holds.
  void Apply(const arrow::ArrayVector& columns, const std::vector<bool>& files,
             std::span<uint8_t> live) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::scan
