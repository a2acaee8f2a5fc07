#pragma once

#include <cstdint>

#include "table/data_file.h"

namespace tarn::table {

// What a column of one file may hold, going by those of its statistics that can be trusted.
struct Contents {
  bool nulls = true;
  bool nans = true;
  bool ordinary = true;  // Neither NULL nor NaN.
  Literal lower;         // NULL if unknown.
  Literal upper;

  // These have the meaning of a Predicate. `value` has the column's type, and is not NULL.
  bool MayHoldEqual(const Literal& value) const;
  bool MayHoldLess(const Literal& value) const;
  bool MayHoldGreater(const Literal& value) const;
};

// `rows` is the file's.
Contents DescribeContents(const ColumnStats& stats, const Type& type, int64_t rows);

}  // namespace tarn::table
