#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <set>

#include "table/schema.h"

namespace tarn::write {

inline constexpr int64_t kDictionarySampleRows = 16 << 10;

// The fields, at any depth, whose values repeat often in the first rows of `sample`. For the others
// a dictionary would cost a hash for each value, and then be given up.
std::set<table::FieldId> ChooseDictionaryFields(const table::Schema& schema,
                                                const arrow::RecordBatch& sample);

}  // namespace tarn::write
