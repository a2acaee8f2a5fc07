#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"

namespace tarn::iceberg {

enum class SnapshotId : int64_t {};

SnapshotId NewSnapshotId(Random& random);  // Positive.

using Properties = std::map<std::string, std::string, std::less<>>;
// The members of a JSON object that are not interpreted here, as JSON text. A rewrite keeps them.
using OtherFields = std::map<std::string, std::string>;

inline constexpr std::string_view kMainBranch = "main";

struct Snapshot {
  SnapshotId id{};
  std::optional<SnapshotId> parent_id;  // The parent may have expired.
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string operation;  // append, replace, overwrite or delete. Empty if the writer gave none.
  Properties summary;     // All but the operation.
  std::optional<int32_t> schema_id;
  std::string manifest_list;
  std::vector<std::string> manifests;  // Format v1 may name these instead of a list.
  // Format v3: the table's next row id before this snapshot, and how many ids it used up.
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
  OtherFields other_fields;
};

// A branch or a tag.
struct Ref {
  SnapshotId snapshot_id{};
  bool tag = false;
  std::optional<int64_t> max_ref_age_ms;
  std::optional<int64_t> max_snapshot_age_ms;    // Of a branch.
  std::optional<int32_t> min_snapshots_to_keep;  // Of a branch.
  OtherFields other_fields;
};

}  // namespace tarn::iceberg
