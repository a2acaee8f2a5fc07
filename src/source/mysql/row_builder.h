#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "base/error.h"
#include "source/mysql/column_writer.h"
#include "source/mysql/shape.h"

namespace tarn::source::mysql {

// Gathers some of a table's columns into Arrow batches. The table must outlive it.
class RowBuilder {
 public:
  RowBuilder(const Table& table, bool key_only, arrow::MemoryPool* pool);

  int64_t rows() const { return rows_; }

  // Calls `append` with each column's index in the table, and its writer. A value that cannot be
  // stored throws Code::kInvalid, naming the column and the remedies.
  template <typename Append>
  void Add(const Append& append) {
    size_t i = 0;
    try {
      for (; i < columns_.size(); ++i) append(columns_[i], writers_[i]);
    } catch (const Error& error) {
      Explain(table_.columns[columns_[i]], error);
    }
    ++rows_;
  }

  // Starts a new batch, and adds the values that had to change to `altered`.
  std::shared_ptr<arrow::RecordBatch> Finish(AlteredValues& altered);

 private:
  [[noreturn]] void Explain(const Column& column, const Error& error) const;

  const Table& table_;
  std::vector<size_t> columns_;
  std::vector<ColumnWriter> writers_;
  int64_t rows_ = 0;
};

}  // namespace tarn::source::mysql
