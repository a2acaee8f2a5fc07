#pragma once

#include <string_view>
#include <vector>

#include "iceberg/alteration.h"

namespace tarn::dialect {

// One of these is empty.
struct SortOrderText {
  std::vector<iceberg::SortTerm> terms;
  std::vector<iceberg::ColumnPath> z_order;
};

// A procedure's argument, such as "id DESC NULLS LAST, day(ts)" or "zorder(a, b)".
SortOrderText ParseSortOrder(std::string_view text);

}  // namespace tarn::dialect
