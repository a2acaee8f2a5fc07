#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <vector>

namespace tarn::engine {

// False if the query has no use for rows that hold `value`.
bool Passes(duckdb::ClientContext& context, const duckdb::TableFilter& filter,
            const duckdb::Value& value);

// The terms of `filter` that tighten as the query runs, as a top-N filter does.
std::vector<const duckdb::TableFilter*> TighteningTerms(const duckdb::TableFilter& filter);

// Applies filters that the reader of a file cannot. For one thread at a time.
class RowFilter {
 public:
  // `filter` must outlive this.
  void Add(duckdb::ClientContext& context, size_t column, const duckdb::TableFilter& filter);
  void Apply(duckdb::DataChunk& rows);

 private:
  struct Term {
    size_t column;
    const duckdb::TableFilter* filter;
    duckdb::unique_ptr<duckdb::TableFilterState> state;
  };

  std::vector<Term> terms_;
};

}  // namespace tarn::engine
