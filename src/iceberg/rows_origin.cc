#include "iceberg/rows_origin.h"

#include <algorithm>
#include <sstream>
#include <vector>

namespace tarn::iceberg {
namespace {

// The head first.
std::vector<SnapshotId> WithSameRows(const Metadata& table) {
  int64_t later = 0;
  int64_t earlier = 0;
  std::istringstream link(table.Property(kSameRowsProperty).value_or(""));
  const bool linked = static_cast<bool>(link >> later >> earlier);

  std::vector<SnapshotId> chain;
  std::optional<SnapshotId> id = table.current_snapshot_id();
  while (id && chain.size() <= table.snapshots.size()) {
    chain.push_back(*id);
    if (linked && id == SnapshotId{later}) {
      chain.push_back(SnapshotId{earlier});
      break;
    }
    const Snapshot* snapshot = table.FindSnapshot(*id);
    if (snapshot == nullptr || snapshot->operation != "replace") break;
    id = snapshot->parent_id;
  }
  return chain;
}

}  // namespace

Properties SummaryOfSameRows(const Snapshot& parent) {
  const auto position = parent.summary.find(kPositionSummary);
  return position == parent.summary.end() ? Properties() : Properties{*position};
}

bool OnlyCompactedSince(const Metadata& table, SnapshotId snapshot) {
  return std::ranges::count(WithSameRows(table), snapshot) > 0;
}

std::optional<SnapshotId> RowsOrigin(const Metadata& table) {
  const std::vector<SnapshotId> chain = WithSameRows(table);
  return chain.empty() ? std::nullopt : std::optional(chain.back());
}

}  // namespace tarn::iceberg
