#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "iceberg/partition.h"
#include "table/literal.h"
#include "table/schema.h"

namespace tarn::dml {

// A value for each field of a partition spec.
using Tuple = std::vector<table::Literal>;

// For tuples of one spec. NaN is one partition, and -0.0 and 0.0 are two.
struct TupleLess {
  bool operator()(const Tuple& left, const Tuple& right) const;
};

// The rows of one batch, grouped by partition. Groups count from 0, in the order of their first
// rows.
class PartitionGroups {
 public:
  // `rows` is not empty. `schema` and `fields` must outlive this.
  PartitionGroups(const table::Schema& schema, const std::vector<iceberg::PartitionField>& fields,
                  const arrow::RecordBatch& rows, arrow::MemoryPool* pool);

  size_t size() const { return first_rows_.size(); }
  const std::vector<int32_t>& of_rows() const { return of_rows_; }
  // The same bytes for the same partition, in any batch.
  std::string_view KeyOf(size_t group) const;
  Tuple TupleOf(size_t group) const;

 private:
  void Group();

  const std::vector<iceberg::PartitionField>& fields_;
  std::vector<const table::Field*> sources_;  // This and the next are null for a void field.
  arrow::ArrayVector columns_;
  std::shared_ptr<arrow::BinaryArray> keys_;  // Null if all fields are void.
  std::vector<int32_t> of_rows_;
  std::vector<int32_t> first_rows_;
};

}  // namespace tarn::dml
