#pragma once

#include <stop_token>
#include <vector>

#include "mirror/index/key_index.h"
#include "mirror/layout.h"
#include "storage/env.h"

// Runs of the key index for data files that the mirror did not index as it wrote them.
namespace tarn::mirror {

// Reads the key columns of `file`, unless StageRuns() has.
RunPtr IndexFile(const storage::Env& env, const Layout& layout, const LiveFile& file,
                 const std::stop_token& stop);

// Does that reading ahead of need, for files that are about to join the table. Safe from any
// thread.
void StageRuns(const storage::Env& env, const Layout& layout,
               const std::vector<table::DataFile>& files, const std::stop_token& stop);

}  // namespace tarn::mirror
