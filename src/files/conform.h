#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "table/schema.h"

namespace tarn::files {

// `values` in the Arrow form of `type`. A struct's members go by name, and those that it lacks are
// NULL. Throws for a value that would change, but for nanoseconds, which are cut.
std::shared_ptr<arrow::ArrayData> Conform(const std::shared_ptr<arrow::ArrayData>& values,
                                          const table::Type& type, arrow::MemoryPool* pool);

}  // namespace tarn::files
