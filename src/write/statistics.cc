#include "write/statistics.h"

#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>

#include <cmath>
#include <utility>

#include "base/arrow_status.h"
#include "write/bounds.h"

namespace tarn::write {
namespace {

template <typename T>
int64_t CountNaNs(const arrow::Array& array) {
  const T* values = array.data()->GetValues<T>(1);
  int64_t count = 0;
  for (int64_t i = 0; i < array.length(); ++i) {
    if (std::isnan(values[i]) && array.IsValid(i)) ++count;
  }
  return count;
}

}  // namespace

Statistics::Statistics(table::Schema schema) : schema_(std::move(schema)) {}

void Statistics::Add(const arrow::RecordBatch& batch, arrow::MemoryPool* pool) {
  for (int i = 0; i < batch.num_columns(); ++i) Add(schema_.fields[i], *batch.column(i), pool);
}

void Statistics::Add(const table::Field& field, const arrow::Array& values,
                     arrow::MemoryPool* pool) {
  switch (field.type.kind) {
    case table::TypeKind::kFloat:
      nans_[field.id] += CountNaNs<float>(values);
      break;
    case table::TypeKind::kDouble:
      nans_[field.id] += CountNaNs<double>(values);
      break;
    case table::TypeKind::kUuid:
      nulls_[field.id] += values.null_count();
      break;
    case table::TypeKind::kStruct: {
      const auto children = Unwrap(dynamic_cast<const arrow::StructArray&>(values).Flatten(pool));
      for (size_t i = 0; i < children.size(); ++i) Add(field.type.children[i], *children[i], pool);
      break;
    }
    default:
      break;
  }
}

void Statistics::Complete(table::DataFile& file, const MetricsModes& metrics) const {
  for (const auto& [id, count] : nans_) file.stats.at(id).nans = count;
  for (const auto& [id, count] : nulls_) file.stats.at(id).nulls = count;
  for (auto& [id, stats] : std::exchange(file.stats, {})) {
    const MetricsMode mode = metrics.contains(id) ? metrics.at(id) : MetricsMode();
    if (!mode.counts) continue;
    if (mode.bound_length == 0) {
      stats.lower.reset();
      stats.upper.reset();
    }
    const table::Type& type = schema_.Find(id)->type;
    if (stats.lower) stats.lower = TruncateLowerBound(*stats.lower, type, mode.bound_length);
    if (stats.upper) stats.upper = TruncateUpperBound(*stats.upper, type, mode.bound_length);
    file.stats.emplace(id, std::move(stats));
  }
}

}  // namespace tarn::write
