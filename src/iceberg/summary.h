#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/snapshot.h"
#include "table/data_file.h"

namespace tarn::iceberg {

// What a snapshot's summary says of a set of files.
struct FileTotals {
  int64_t data_files = 0;
  int64_t delete_files = 0;
  int64_t records = 0;
  int64_t size_bytes = 0;
  int64_t position_deletes = 0;
  int64_t equality_deletes = 0;
  // A summary has no running total of these.
  int64_t position_delete_files = 0;
  int64_t equality_delete_files = 0;
  int64_t vectors = 0;

  void Count(const table::DataFile& file);
};

// Absent unless the summary has all six, and they agree with the counts of the snapshot's list.
std::optional<FileTotals> ReadTotals(const Properties& summary,
                                     const std::vector<ManifestFile>& manifests);

// Sets the standard entries, and the operation if it is empty. `parent` counts the parent's files.
void Summarize(const FileTotals& parent, const FileTotals& added, const FileTotals& removed,
               Snapshot& snapshot);

}  // namespace tarn::iceberg
