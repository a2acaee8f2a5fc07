#pragma once

#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/table.h"

namespace tarn::iceberg {

// A task for each of `data`, in order, with those of `deletes` that apply to it. The entries have
// the paths that the table records, and their status does not matter.
std::vector<table::ScanTask> MakeTasks(const Table& table, std::vector<ManifestEntry> data,
                                       std::vector<ManifestEntry> deletes);

}  // namespace tarn::iceberg
