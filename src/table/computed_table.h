#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "table/predicate.h"
#include "table/schema.h"

namespace arrow {
class RecordBatch;
}

namespace tarn::table {

// A table whose rows are worked out on demand, and lie in no data file. Safe from any thread.
class ComputedTable {
 public:
  // Gives batches of ToArrow(schema()), and then null. For one thread at a time.
  using Batches = std::function<std::shared_ptr<arrow::RecordBatch>()>;

  virtual ~ComputedTable() = default;

  virtual const Schema& schema() const = 0;
  // `filter` may spare work; the caller still filters rows. The result must not outlive the table.
  virtual Batches Read(const Predicate& filter) const = 0;
};

// One value of any type. A struct's items are its members, and a map's its keys and values in turn.
struct Value {
  Literal literal;
  std::optional<std::vector<Value>> items;  // Absent for NULL, and if the type is not nested.
};
using Row = std::vector<Value>;

std::shared_ptr<arrow::RecordBatch> ToBatch(const Schema& schema, const std::vector<Row>& rows);

// For few enough rows to hold at once. `read` is called for each scan, from any thread.
std::shared_ptr<const ComputedTable> MakeRowsTable(
    Schema schema, std::function<std::vector<Row>(const Predicate& filter)> read);

}  // namespace tarn::table
