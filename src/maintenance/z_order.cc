#include "maintenance/z_order.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/arrow_status.h"
#include "dml/columns.h"
#include "maintenance/read_ahead.h"
#include "table/table.h"
#include "write/sort_key.h"

namespace tarn::maintenance {
namespace {

constexpr size_t kSampleRows = 8192;
constexpr size_t kSampledKeyBytes = 128;
constexpr size_t kRankBits = 16;

std::shared_ptr<arrow::BinaryArray> KeysOf(const table::Schema& schema,
                                           const arrow::RecordBatch& rows, table::FieldId column,
                                           arrow::MemoryPool* pool) {
  const write::KeyColumn values{dml::SelectColumn(schema, rows, column, pool)};
  return write::EncodeKeys({&values, 1}, pool);
}

}  // namespace

ZOrder::ZOrder(const dml::Workspace& workspace, std::span<const table::ScanTask* const> tasks,
               const table::Schema& schema, std::vector<table::FieldId> columns,
               scan::PositionDeletes& deletes)
    : schema_(schema),
      columns_(std::move(columns)),
      pool_(workspace.env().memory.pool()),
      samples_(columns_.size()) {
  table::Schema projection;
  for (const table::Field& field : schema.fields) {
    const auto within = [&](table::FieldId id) {
      return table::FindColumn({field}, id) != nullptr;
    };
    if (std::ranges::any_of(columns_, within)) projection.fields.push_back(field);
  }
  std::mt19937_64 random(workspace.env().random.Next());
  uint64_t seen = 0;
  const auto sample = [&](size_t /*task*/, const write::Batch& rows, auto /*positions*/) {
    std::vector<std::shared_ptr<arrow::BinaryArray>> keys;
    for (const table::FieldId id : columns_) keys.push_back(KeysOf(projection, *rows, id, pool_));
    for (int64_t row = 0; row < rows->num_rows(); ++row, ++seen) {
      const uint64_t slot = seen < kSampleRows ? seen : random() % (seen + 1);
      for (size_t i = 0; slot < kSampleRows && i < keys.size(); ++i) {
        if (slot == samples_[i].size()) samples_[i].emplace_back();
        samples_[i][slot] = keys[i]->GetView(row).substr(0, kSampledKeyBytes);
      }
    }
  };
  ReadInOrder(workspace, tasks, projection, deletes, workspace.memory_bytes() / 2, sample);
  for (std::vector<std::string>& keys : samples_) std::ranges::sort(keys);
}

std::shared_ptr<arrow::Array> ZOrder::Ranks(const arrow::RecordBatch& rows) const {
  const size_t width = columns_.size() * kRankBits / 8;
  std::vector<uint8_t> bytes(rows.num_rows() * width);
  for (size_t column = 0; column < columns_.size(); ++column) {
    const auto keys = KeysOf(schema_, rows, columns_[column], pool_);
    const std::vector<std::string>& sample = samples_[column];
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      const std::string_view key = keys->GetView(row).substr(0, kSampledKeyBytes);
      const size_t below = std::lower_bound(sample.begin(), sample.end(), key) - sample.begin();
      const size_t rank = (below << kRankBits) / (sample.size() + 1);
      for (size_t bit = 0; bit < kRankBits; ++bit) {
        const size_t at = (bit * columns_.size()) + column;
        bytes[(row * width) + (at / 8)] |= ((rank >> (kRankBits - 1 - bit)) & 1U) << (7 - (at % 8));
      }
    }
  }
  arrow::FixedSizeBinaryBuilder builder(arrow::fixed_size_binary(static_cast<int>(width)), pool_);
  Check(builder.AppendValues(bytes.data(), rows.num_rows()));
  return Unwrap(builder.Finish());
}

}  // namespace tarn::maintenance
