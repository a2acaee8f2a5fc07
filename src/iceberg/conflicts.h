#pragma once

#include <memory>
#include <string>

#include "iceberg/snapshot_change.h"

namespace tarn::iceberg {

// Throws Code::kConflict if what other writers have made of the table, up to `latest`, does not go
// with what the edit read and does.
void CheckConcurrentCommits(storage::ObjectStore& store, const SnapshotEdit& edit,
                            const Metadata& latest);

// A change that adds no snapshot, and conflicts as an edit that rested on `read` would.
std::unique_ptr<Change> CheckRead(TableName table, std::string branch, ReadSet read);

}  // namespace tarn::iceberg
