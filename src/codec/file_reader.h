#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace tarn::codec {

// Reads a file of rows in bounded memory, with few requests. Errors name the file. For one thread
// at a time.
class FileReader {
 public:
  // What can be read or skipped by itself: a Parquet row group, an ORC stripe or an Avro block.
  struct RowGroup {
    int index = 0;
    int64_t offset = 0;  // Of its first byte.
    int64_t first_row = 0;
    int64_t rows = 0;
  };

  struct Selection {
    std::vector<int> columns;  // Of schema(), ascending.
    // Asked at any time before the end. If it is empty, all are wanted.
    std::function<bool(const RowGroup&)> wants;
    bool dictionaries = false;  // Top-level strings may come as dictionary arrays.
  };

  struct Batch {
    std::shared_ptr<arrow::RecordBatch> rows;  // Null at the end.
    int64_t first_row = 0;                     // Its position in the file.
  };

  virtual ~FileReader() = default;

  // Fields carry their id, if they have one, as in table::ToArrow().
  virtual const std::shared_ptr<arrow::Schema>& schema() const = 0;
  // The same, but with Arrow's extension types, such as UUID, where the file has them.
  virtual std::shared_ptr<arrow::Schema> LogicalSchema() const { return schema(); }
  // Parquet's old LZ4, which many readers refuse.
  virtual bool HasRetiredCodec() const { return false; }
  // Call it once, before Next().
  virtual void Select(Selection selection) = 0;
  // A batch's rows are neighbours in the file. It has fewer where they are wide.
  virtual Batch Next() = 0;
  // A hint that no row before `row` is needed any more.
  virtual void SkipTowards(int64_t /*row*/) {}
};

}  // namespace tarn::codec
