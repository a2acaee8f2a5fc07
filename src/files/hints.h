#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tarn::files {

// What a statement's text suggests before it is bound. It only chooses the files to infer columns
// from, so it may be wrong.
struct Hints {
  struct Comparison {
    enum class Op : uint8_t { kIn, kLess, kAtMost, kGreater, kAtLeast };

    std::string column;  // In lower case.
    Op op = Op::kIn;
    std::vector<std::string> values;
  };

  // Whether the statement seems to want rows with this value. Numbers compare as numbers.
  bool Wants(const std::string& column, const std::string& value) const;

  std::vector<Comparison> comparisons;
  bool all_columns = false;  // As with `SELECT *`.
  bool limited = false;
};

}  // namespace tarn::files
