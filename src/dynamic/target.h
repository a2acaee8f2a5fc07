#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dml/row_change.h"
#include "dynamic/rows.h"
#include "iceberg/alteration.h"

namespace tarn::dynamic {

// What makes a table of `schema` fit a query's `columns`: new columns and wider types.
// Code::kInvalid if the query has lost a column.
std::vector<iceberg::Alteration> Fit(const table::Schema& schema,
                                     const std::vector<table::Field>& columns);

// One change of a dynamic table's rows. Its queries have the columns of the table's own query.
class Target {
 public:
  // The table has been made to fit `columns`.
  Target(Workbench& bench, catalog::Transaction& transaction, dml::ChangeOptions options,
         const std::vector<table::Field>& columns);

  std::string stored() const;  // A query for its rows.
  int64_t stored_rows() const;

  // Call one of these, once. Each stages one snapshot, or none if there is nothing to do.
  void Insert(const std::string& rows);
  void Apply(const Delta& delta);  // NeedsFull if a row that went is not there.

 private:
  void Delete(const Net& net);

  Workbench& bench_;
  std::shared_ptr<table::RowChange> change_;
  std::vector<size_t> sources_;     // For each of the table's columns, the query's.
  std::vector<table::Type> types_;  // Of the query's columns, as they are stored.
  std::string name_;
};

}  // namespace tarn::dynamic
