#include "source/mysql/row_builder.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

namespace tarn::source::mysql {

RowBuilder::RowBuilder(const Table& table, bool key_only, arrow::MemoryPool* pool) : table_(table) {
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (key_only && !table.columns[i].key) continue;
    columns_.push_back(i);
    writers_.emplace_back(table.TypeOf(i), table.columns[i].type, table.rounding, pool);
  }
}

std::shared_ptr<arrow::RecordBatch> RowBuilder::Finish(AlteredValues& altered) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const std::string& name = table_.columns[columns_[i]].name;
    arrays.push_back(writers_[i].Finish(name, altered));
    fields.push_back(arrow::field(name, arrays.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), std::exchange(rows_, 0),
                                  std::move(arrays));
}

void RowBuilder::Explain(const Column& column, const Error& error) const {
  if (error.code() != Code::kInvalid) throw error;
  throw Error(Code::kInvalid,
              "column {} holds {} in {}; mend the value in the source, or give the column another "
              "type, as with --set 'column_types={}.{}=string'",
              column.name, error.what(), table::ToString(column.type), table_.name, column.name);
}

}  // namespace tarn::source::mysql
