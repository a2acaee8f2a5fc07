#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "table/predicate.h"
#include "table/scan_task.h"

namespace tarn::iceberg {

// Finds the delete files that apply to a data file. Safe from any thread.
class DeleteIndex {
 public:
  // `deletes` are live entries. `metadata` must outlive the index.
  // Throws Code::kCorrupt if a data file has two deletion vectors.
  DeleteIndex(const Metadata& metadata, std::vector<ManifestEntry> deletes);

  // Fills in the task's deletes and equality fields. A deletion vector stands for all position
  // deletes of its data file.
  void Attach(int64_t data_sequence_number, table::ScanTask& task) const;

 private:
  struct Delete {
    std::shared_ptr<const table::DataFile> file;
    int64_t newest_data = 0;  // The highest data sequence number that it applies to.
    table::Predicate rows;    // Met by every row that an equality delete removes.
  };
  using Deletes = std::vector<Delete>;  // Oldest first.
  // Position deletes that may name several data files, oldest first.
  struct SharedDeletes {
    std::shared_ptr<table::DeleteFiles::List> files = std::make_shared<table::DeleteFiles::List>();
    std::vector<int64_t> newest_data;  // Of each.
  };

  void AddVector(Delete item);
  void AttachPositions(int64_t data_sequence_number, table::ScanTask& task) const;
  void AttachFrom(const Deletes& deletes, int64_t data_sequence_number,
                  table::ScanTask& task) const;

  const Metadata& metadata_;
  std::unordered_map<std::string, Delete> vectors_;  // By data file.
  std::unordered_map<std::string, Deletes> by_data_file_;
  std::unordered_map<std::string, Deletes> by_partition_;  // Equality deletes.
  std::unordered_map<std::string, SharedDeletes> shared_by_partition_;
  Deletes global_;
  table::Schema equality_fields_;
};

}  // namespace tarn::iceberg
