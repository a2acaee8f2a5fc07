#include "iceberg/sort_order.h"

#include <algorithm>

#include "iceberg/metadata.h"

namespace tarn::iceberg {

bool SortOrderFits(const Metadata& metadata, const table::Schema& schema) {
  return std::ranges::all_of(metadata.sort_order().fields, [&](const SortField& field) {
    const table::Field* source = schema.Find(field.source_id);
    return source != nullptr && (field.transform.kind == Transform::Kind::kUnknown ||
                                 Accepts(field.transform, source->type));
  });
}

}  // namespace tarn::iceberg
