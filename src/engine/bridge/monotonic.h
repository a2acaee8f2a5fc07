#pragma once

#include <duckdb/common/types/value.hpp>
#include <duckdb/planner/expression.hpp>
#include <optional>
#include <vector>

// Functions that keep the order of their input, such as CAST(ts AS DATE): a range of their results
// comes from a range of inputs.
namespace tarn::engine {

struct Interval {
  struct End {
    duckdb::Value value;  // Not NULL.
    bool inclusive = true;
  };

  std::optional<End> low;  // Absent where there is no limit.
  std::optional<End> high;
  bool exact = true;  // Else it holds more values than are wanted.
};

// The input of `call`, or null if `call` is not known to keep order.
const duckdb::Expression* MonotonicInput(duckdb::ClientContext& context,
                                         const duckdb::Expression& call);

// The inputs for which `call`, which has a MonotonicInput(), gives a value in `results`. They are
// found by running `call` itself, so they follow the session's time zone. Their ends are inclusive.
std::vector<Interval> Invert(duckdb::ClientContext& context, const duckdb::Expression& call,
                             const Interval& results);

}  // namespace tarn::engine
