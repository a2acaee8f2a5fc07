#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "files/reader.h"
#include "files/text/rows.h"
#include "files/text/scalars.h"

namespace tarn::files {

// What the start of a text file shows of how it was saved.
struct Layout {
  Dialect dialect;
  Notation notation;               // Of numbers.
  size_t width = 0;                // Cells in a row of CSV or TSV.
  std::vector<std::string> names;  // One for each, distinct, if it has a header.
  std::string title;               // The first line above the header that is not blank.
  bool starts_with_words = false;  // Its first row could be a header.
  size_t rows_start = 0;           // In bytes.
};

// `start` is all of the file, or else enough to hold its first rows. It may be invalid: that is for
// the reader to find.
Layout FindLayout(std::string_view start, bool whole, const Options& options,
                  const Expected& expected);

}  // namespace tarn::files
