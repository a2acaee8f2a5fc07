#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "dynamic/workbench.h"

// Queries as text. Unless it says otherwise, each has the columns c0, c1 and so on.
namespace tarn::dynamic {

// Rows that came and rows that went, as queries whose results add up. A row may be on both sides.
struct Delta {
  std::vector<std::string> plus;
  std::vector<std::string> minus;

  bool empty() const { return plus.empty() && minus.empty(); }
};

// Thrown when a refresh from changes would cost more than a full one, or cannot be trusted.
struct NeedsFull {
  std::string reason;
};

// Joins what `item` gives for 0 to `count` - 1, leaving out those that are empty.
std::string Each(size_t count, const std::function<std::string(size_t)>& item,
                 std::string_view separator = ", ");
std::string Columns(size_t count, size_t first = 0);  // Those from `first` on, as c0, c1, …
std::string UnionAll(const std::vector<std::string>& queries);
std::string BothSides(const Delta& delta);
std::string Weighted(const Delta& delta);  // With a column w, which is 1 or -1.

// What tells apart values of `column` that SQL calls equal, such as 0.0 and -0.0. May be empty.
std::string Nuance(const std::string& column, const table::Type& type);

// Rows that do not cancel, in a temporary table, with a column w for how often each came or went.
struct Net {
  Net(Workbench& bench, const Delta& delta, const std::vector<table::Type>& types);

  Delta delta() const;

  std::string table;
  size_t width = 0;
  int64_t added = 0;
  int64_t removed = 0;
};

// Distinct rows, to look for in large tables. NULL matches NULL.
class Keys {
 public:
  // `rows` may have more columns after the keys. Nested keys are marked.
  Keys(Workbench& bench, const std::string& rows, std::vector<bool> nested);

  const std::string& table() const { return table_; }
  int64_t count() const { return count_; }

  // For a join of rows `r`, whose keys are at `places`, with table() as `k`: ON and WHERE. The
  // second lets a scan skip files and row groups.
  std::string Clauses(const std::vector<size_t>& places, const std::string& also = "") const;
  // Takes in every key within the range of these, if that at most doubles them among `groups`.
  // Restrict() then needs no join.
  void WidenIfDense(Workbench& bench, const std::string& groups, const std::vector<size_t>& places);
  // The first `width` columns of those `rows` that have one of these keys.
  std::string Restrict(const std::string& rows, const std::vector<size_t>& places,
                       size_t width) const;

 private:
  std::string InRange(const std::vector<size_t>& places) const;

  std::vector<bool> nested_;
  std::string table_;
  std::vector<int64_t> known_;  // For each key, in how many rows it is not NULL.
  int64_t count_ = 0;
  std::string bounds_;
  bool widened_ = false;
};

}  // namespace tarn::dynamic
