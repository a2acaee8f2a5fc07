#pragma once

#include <cstdint>
#include <vector>

#include "iceberg/snapshot.h"
#include "iceberg/transform.h"
#include "table/schema.h"

namespace tarn::iceberg {

struct Metadata;

struct SortField {
  table::FieldId source_id{};
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
  OtherFields other_fields;  // With several `source-ids`, the transform is unknown.

  bool operator==(const SortField& other) const = default;
};

struct SortOrder {
  int32_t id = 0;  // 0 is the order with no fields.
  std::vector<SortField> fields;

  bool operator==(const SortOrder& other) const = default;
};

// True if every column that the table is sorted by is in `schema`, and takes its transform.
bool SortOrderFits(const Metadata& metadata, const table::Schema& schema);

}  // namespace tarn::iceberg
