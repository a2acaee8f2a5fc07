#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "files/source.h"
#include "table/data_file.h"
#include "table/predicate.h"

namespace tarn::engine {

// In a plan, a column past the visible ones has this plus its place in the source's schema.
inline constexpr duckdb::column_t kFirstHiddenColumn = (duckdb::column_t{1} << 63U) + 1000;
std::optional<size_t> PlaceOf(duckdb::column_t column);  // Absent for one that is not the source's.

// What a scan's filters say of the folders and files that are worth reading. It only prunes.
class PathFilter {
 public:
  void Add(duckdb::ClientContext& context, const files::Source& source,
           const duckdb::LogicalGet& get, const duckdb::Expression& filter);
  void Add(table::Predicate predicate);

  bool PrunesFolders(const files::Source& source) const;
  // These are safe from any thread. `prefix` is the start of a URL.
  bool MayMatchBelow(duckdb::ClientContext& context, const files::Source& source,
                     const std::string& prefix) const;
  bool MayMatch(duckdb::ClientContext& context, const files::Source& source,
                const storage::ObjectInfo& file) const;

  bool operator==(const PathFilter& other) const;

 private:
  using ValueOf = std::function<std::optional<table::Literal>(size_t column)>;

  // A filter on nothing but columns that a URL may decide, which it has as references.
  struct Term {
    std::shared_ptr<const duckdb::Expression> test;
    std::set<size_t> columns;

    bool operator==(const Term& other) const { return test->Equals(*other.test); }
  };

  std::set<size_t> Columns(const files::Source& source) const;
  bool MayMatch(duckdb::ClientContext& context, const files::Source& source,
                const ValueOf& value_of, table::DataFile bounds) const;

  std::vector<Term> terms_;
  table::Predicate predicate_;
};

}  // namespace tarn::engine
