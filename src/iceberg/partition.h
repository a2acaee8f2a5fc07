#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "iceberg/snapshot.h"
#include "iceberg/transform.h"
#include "table/schema.h"

namespace tarn::iceberg {

inline constexpr int32_t kFirstPartitionFieldId = 1000;

struct PartitionField {
  table::FieldId source_id{};
  table::FieldId id{};  // From kFirstPartitionFieldId up.
  std::string name;
  Transform transform;
  OtherFields other_fields;  // With several `source-ids`, the transform is unknown.

  bool operator==(const PartitionField& other) const = default;
};

struct PartitionSpec {
  int32_t id = 0;
  std::vector<PartitionField> fields;

  // True also if every field is void.
  bool unpartitioned() const;
  bool operator==(const PartitionSpec& other) const = default;
};

// Throws Code::kInvalid unless rows of `schema` can be partitioned by `spec`.
void CheckSpec(const PartitionSpec& spec, const table::Schema& schema);

}  // namespace tarn::iceberg
