#pragma once

#include <cstdint>
#include <stop_token>

#include "iceberg/metadata.h"
#include "mirror/status.h"
#include "mirror/throttle.h"
#include "source/source.h"
#include "storage/env.h"

namespace tarn::mirror {

struct Comparison {
  const storage::Env& env;
  source::Snapshot& snapshot;
  Throttle& throttle;
  int64_t batch_bytes = 0;
  bool soft_deletes = false;
  std::stop_token stop;
};

// Compares a table in the snapshot with the current rows of `lake`, in a few megabytes. Each side's
// rows are summed by ranges of their keys' hashes. Only if a range differs are both read again, to
// name some keys. Throws as SnapshotReader does.
Verdict Compare(const Comparison& how, const source::TableInfo& table,
                const iceberg::MetadataPtr& lake);

}  // namespace tarn::mirror
