#pragma once

#include <string>
#include <vector>

#include "iceberg/snapshot_change.h"

namespace tarn::iceberg {

// Writes the manifests and the list of the edit's snapshot, on top of the head of its branch.
// `metadata` has the rest of the edit applied. Each file's URL joins `written` beforehand.
// Throws Code::kConflict if a file to remove is not there.
Snapshot BuildSnapshot(const storage::Env& env, const SnapshotEdit& edit, const Metadata& metadata,
                       std::vector<std::string>& written);

}  // namespace tarn::iceberg
