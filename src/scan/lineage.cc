#include "scan/lineage.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/arrow_status.h"
#include "scan/file.h"
#include "table/arrow_schema.h"

namespace tarn::scan {

bool StoresRowIds(const storage::Env& env, const table::DataFile& file) {
  const std::string id = std::to_string(static_cast<int32_t>(table::kRowIdId));
  return std::ranges::any_of(OpenFile(env, file)->schema()->fields(), [&id](const auto& field) {
    return field->metadata() && field->metadata()->Get(table::kFieldIdKey).ValueOr("") == id;
  });
}

Lineage::Lineage(const table::ScanTask& task, const table::Schema& projection) {
  // A file from before its table became v3 has nothing to hand down until the next commit.
  if (!task.file.first_row_id) return;
  for (int i = 0; i < std::ssize(projection.fields); ++i) {
    const table::FieldId id = projection.fields[i].id;
    if (id == table::kRowIdId) {
      columns_.push_back({.index = i, .base = *task.file.first_row_id, .adds_position = true});
    } else if (id == table::kLastUpdatedId) {
      columns_.push_back({.index = i, .base = task.sequence_number});
    }
  }
}

std::shared_ptr<arrow::RecordBatch> Lineage::Inherit(std::shared_ptr<arrow::RecordBatch> rows,
                                                     std::span<const int64_t> positions,
                                                     arrow::MemoryPool* pool) const {
  if (columns_.empty()) return rows;
  const int64_t count = rows->num_rows();
  arrow::ArrayDataVector arrays = rows->column_data();
  for (const Column& column : columns_) {
    const arrow::Int64Array stored(arrays[column.index]);
    if (stored.null_count() == 0) continue;
    std::shared_ptr<arrow::Buffer> buffer =
        Unwrap(arrow::AllocateBuffer(count * int64_t{sizeof(int64_t)}, pool));
    auto* values = buffer->mutable_data_as<uint64_t>();  // A damaged base must not overflow.
    for (int64_t row = 0; row < count; ++row) {
      const auto step = static_cast<uint64_t>(column.adds_position ? positions[row] : 0);
      values[row] = stored.IsValid(row) ? stored.Value(row) : column.base + step;
    }
    arrays[column.index] = arrow::ArrayData::Make(stored.type(), count, {nullptr, buffer}, 0);
  }
  return arrow::RecordBatch::Make(rows->schema(), count, std::move(arrays));
}

}  // namespace tarn::scan
