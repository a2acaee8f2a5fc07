#pragma once

#include <optional>

#include "iceberg/metadata.h"

namespace tarn::iceberg {

// "LATER EARLIER": two snapshots with nothing but `replace` snapshots from the one to the other.
// Expiry sets it when it breaks such a chain at the head of a table.
inline constexpr const char* kSameRowsProperty = "tarn.same-rows";

// In a snapshot's summary: the position in a source's log whose rows it has.
inline constexpr const char* kPositionSummary = "tarn.position";

// What a `replace` snapshot's summary takes over from its parent's.
Properties SummaryOfSameRows(const Snapshot& parent);

// Whether the main branch is at `snapshot`, which may have expired, or has come from it by
// `replace` snapshots alone, and so has its rows.
bool OnlyCompactedSince(const Metadata& table, SnapshotId snapshot);

// The earliest such snapshot that can be known. Absent if the table has no snapshot.
std::optional<SnapshotId> RowsOrigin(const Metadata& table);

}  // namespace tarn::iceberg
