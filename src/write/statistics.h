#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>

#include "table/data_file.h"
#include "table/schema.h"
#include "write/metrics.h"

namespace tarn::write {

// Counts what a Parquet footer does not tell: NaNs, and the NULLs of UUID columns.
class Statistics {
 public:
  explicit Statistics(table::Schema schema);

  void Add(const arrow::RecordBatch& batch, arrow::MemoryPool* pool);
  // Adds the counts to the statistics that the footer gave, and keeps what `metrics` asks for.
  void Complete(table::DataFile& file, const MetricsModes& metrics) const;

 private:
  void Add(const table::Field& field, const arrow::Array& values, arrow::MemoryPool* pool);

  table::Schema schema_;
  std::map<table::FieldId, int64_t> nans_;
  std::map<table::FieldId, int64_t> nulls_;
};

}  // namespace tarn::write
