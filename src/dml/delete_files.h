#pragma once

#include <span>
#include <string>

#include "dml/target.h"
#include "dml/workspace.h"
#include "iceberg/snapshot_change.h"
#include "scan/position_deletes.h"

// Merge-on-read. Each of these writes the positions of `files` to `folder`, and notes in `edit`
// what it added and replaced. A delete file has the spec and the partition of its data file.
// `earlier` reads the deletes that the data files had before.
namespace tarn::dml {

// One for each data file, with all of its deleted positions.
void AddDeletionVectors(Workspace& workspace, const std::string& folder,
                        std::span<const FileDeletes> files, scan::PositionDeletes& earlier,
                        iceberg::SnapshotEdit& edit);

// One for each data file, which replaces those that name that file alone.
void AddDeletesByFile(Workspace& workspace, const std::string& folder,
                      std::span<const FileDeletes> files, scan::PositionDeletes& earlier,
                      iceberg::SnapshotEdit& edit);

void AddDeletesByPartition(Workspace& workspace, const std::string& folder,
                           std::span<const FileDeletes> files, iceberg::SnapshotEdit& edit);

}  // namespace tarn::dml
