#pragma once

#include "iceberg/snapshot_change.h"

namespace tarn::iceberg {

// Throws Code::kConflict if what other writers have made of the table, up to `latest`, does not go
// with what the edit read and does.
void CheckConcurrentCommits(storage::ObjectStore& store, const SnapshotEdit& edit,
                            const Metadata& latest);

}  // namespace tarn::iceberg
