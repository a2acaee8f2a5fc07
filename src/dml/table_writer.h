#pragma once

#include <cstddef>
#include <memory>

#include "dml/rolling_writer.h"
#include "dml/settings.h"
#include "dml/workspace.h"
#include "write/batches.h"

namespace tarn::dml {

// Turns rows in any order into a table's data files: partitioned, sorted, and about one for each
// partition unless that would pass the target size. It stays within the workspace's memory, and the
// workspace must outlive it. After an error it can only be destroyed.
class TableWriter {
 public:
  // One thread's way in. Without a sort order, its rows keep their order in each file.
  class Lane {
   public:
    explicit Lane(TableWriter& writer);
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;
    ~Lane();

    // `rows` has the types of the settings' schema. The batch may be held.
    void Write(const write::Batch& rows);

   private:
    TableWriter& writer_;
    size_t number_ = 0;
  };

  TableWriter(Workspace& workspace, WriteSettings settings);
  ~TableWriter();

  const WriteSettings& settings() const;
  DataFiles Finish();  // Once, after the last Write().

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::dml
