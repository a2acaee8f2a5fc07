#pragma once

#include <cstddef>

#include "files/shape.h"
#include "files/text/record.h"
#include "files/text/scalars.h"

namespace tarn::files {

// Widens `shape` to hold the JSON value at `index`.
void ObserveJson(const Record& record, size_t index, Shape& shape, bool is_row = false);

// Widens each of `columns` to hold its cell of a row of CSV or TSV.
void ObserveCells(const Record& row, const Notation& notation, std::vector<Shape>& columns);

}  // namespace tarn::files
