#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "iceberg/metadata.h"
#include "mirror/records.h"
#include "source/changes.h"
#include "table/schema.h"

namespace tarn::mirror {

// What a change of the source's columns does to a table in the lake.
struct ReshapePlan {
  table::Schema schema;
  int32_t last_field_id = 0;
  bool rekeys = false;  // Keys get other hashes.
  // For each of the source's columns: the one value that stored rows must be given, or null.
  // Empty if they can stay as they are.
  std::vector<std::shared_ptr<arrow::Array>> fills;
};

// For a streaming table, of which `lake` is the stored version. Throws Code::kCorrupt, saying why,
// if only a fresh copy will do.
ReshapePlan PlanReshape(const TableRecord& record, const iceberg::Metadata& lake,
                        const source::Reshape& reshape, OwnColumns own);

// Why a column of `now` may be an excluded one under a new name. Empty if none can be.
std::string ExclusionProblem(const TableRecord& record, const source::TableInfo& now,
                             const source::Exclusions& exclusions, const source::Renames& renames);

}  // namespace tarn::mirror
