#include "iceberg/manifest.h"

namespace tarn::iceberg {

table::ColumnStats FieldSummary::ToStats() const {
  return {.nulls = contains_null ? 1 : 0,
          .nans = contains_nan.value_or(true) ? 1 : 0,
          .lower = lower,
          .upper = upper};
}

void ManifestCounts::Count(const ManifestEntry& entry) {
  EntryCount& live = entry.status == EntryStatus::kAdded ? added : existing;
  EntryCount& count = entry.live() ? live : deleted;
  ++count.files;
  count.rows += entry.file.rows;
}

std::optional<LiveCounts> CountLive(const std::vector<ManifestFile>& manifests) {
  const auto add = [](int64_t count, int64_t& sum) {
    return count >= 0 && !__builtin_add_overflow(sum, count, &sum);
  };
  LiveCounts live;
  for (const ManifestFile& manifest : manifests) {
    if (!manifest.counts) return std::nullopt;
    EntryCount& sum = manifest.deletes ? live.deletes : live.data;
    for (const EntryCount& count : {manifest.counts->added, manifest.counts->existing}) {
      if (!add(count.files, sum.files) || !add(count.rows, sum.rows)) return std::nullopt;
    }
  }
  return live;
}

}  // namespace tarn::iceberg
