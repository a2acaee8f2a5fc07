#pragma once

#include <cstddef>
#include <map>

#include "table/schema.h"
#include "write/bounds.h"

namespace tarn::write {

// Which of a column's statistics go into the description of a file.
struct MetricsMode {
  bool counts = true;                  // If not, none do.
  size_t bound_length = kBoundLength;  // 0 leaves the bounds out.
};

// A column that is absent has the default.
using MetricsModes = std::map<table::FieldId, MetricsMode>;

}  // namespace tarn::write
