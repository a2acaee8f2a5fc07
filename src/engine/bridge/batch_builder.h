#pragma once

#include <arrow/type_fwd.h>

#include <duckdb/common/types/data_chunk.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "table/schema.h"

namespace tarn::engine {

// Gathers chunks of the types that ToDuckDb() gives into batches of ToArrow(schema). For one thread
// at a time.
class BatchBuilder {
 public:
  using Emit = std::function<void(std::shared_ptr<arrow::RecordBatch> batch, int64_t bytes)>;

  BatchBuilder(const table::Schema& schema, arrow::MemoryPool* pool, Emit emit);
  ~BatchBuilder();

  // Emits each batch that fills. Code::kInvalid, naming the column, for a value that does not fit.
  void Append(duckdb::DataChunk& rows);
  void Flush();

 private:
  class Column;

  void Append(duckdb::DataChunk& rows, duckdb::idx_t begin, duckdb::idx_t end);

  std::shared_ptr<arrow::Schema> schema_;
  Emit emit_;
  std::vector<Column> columns_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace tarn::engine
