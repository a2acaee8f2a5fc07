#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "files/text/record.h"

namespace tarn::files {

// How one text file divides into rows and cells.
struct Dialect {
  bool json = false;
  bool in_array = false;  // Its rows are the items of one JSON array.
  char delimiter = ',';
  char newline = '\n';   // A return before it is dropped. Old Macs end lines with the return alone.
  bool quotes = true;    // As in CSV.
  bool escapes = false;  // As in ClickHouse's TSV.
  std::string null_text;
};

// Where the last whole row of `text` ends, or 0 if it has none. `text` starts at a row.
size_t FindLastRowEnd(std::string_view text, const Dialect& dialect);

// Makes `row` the one at `at`, and moves `at` past it. A row of CSV or TSV is a list of its cells.
// False at the end of `text`. After Code::kInvalid, `at` is near what is wrong.
bool ParseRow(std::string_view text, size_t& at, const Dialect& dialect, Record& row);

}  // namespace tarn::files
