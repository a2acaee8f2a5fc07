#include "engine/bridge/scan_statistics.h"

#include <algorithm>
#include <duckdb/storage/statistics/numeric_stats.hpp>

#include "engine/bridge/types.h"

namespace tarn::engine {
namespace {

using duckdb::idx_t;
using table::TypeKind;

// Bounds of floats leave out NaN, those of strings are cut short, and writers disagree on the order
// of UUIDs. DuckDB would gain little by any of them.
bool HasUsefulBounds(TypeKind kind) {
  return kind == TypeKind::kInt || kind == TypeKind::kLong || kind == TypeKind::kDecimal ||
         kind == TypeKind::kDate || kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampTz;
}

bool FitsPrecision(table::Int128 unscaled, int32_t precision) {
  for (int32_t i = 0; i < precision; ++i) unscaled /= 10;
  return unscaled == 0;
}

// Absent unless `bytes` is an ordinary value of the type.
std::optional<duckdb::Value> ToBound(const std::optional<std::string>& bytes,
                                     const table::Type& type) {
  if (!bytes) return std::nullopt;
  const table::Literal literal = table::FromBytes(*bytes, type);
  const auto* unscaled = std::get_if<table::Int128>(&literal);
  if (unscaled != nullptr && !FitsPrecision(*unscaled, type.precision)) return std::nullopt;
  duckdb::Value value = ToValue(literal, type);
  if (ToLiteral(value, type) != literal) return std::nullopt;
  return value;
}

// Deleted rows included.
std::optional<int64_t> StoredRows(const BoundScan& scan) {
  if (!scan.statistics) return std::nullopt;
  std::optional<int64_t> rows;
  for (const table::Field& field : scan.source.table->schema().fields) {
    const auto found = scan.statistics->find(field.id);
    if (found == scan.statistics->end() || field.type.nested()) continue;
    rows = std::max(rows, found->second.values);
  }
  return rows;
}

}  // namespace

duckdb::unique_ptr<duckdb::NodeStatistics> RowStatistics(const BoundScan& scan) {
  const std::optional<int64_t> most = StoredRows(scan);
  std::optional<int64_t> rows = scan.source.table->EstimateRows();
  if (!rows) rows = most;
  if (!rows) return nullptr;
  const auto estimate = static_cast<idx_t>(std::max<int64_t>(*rows, 0));
  if (most < rows) return duckdb::make_uniq<duckdb::NodeStatistics>(estimate);
  return duckdb::make_uniq<duckdb::NodeStatistics>(estimate, static_cast<idx_t>(most.value_or(0)));
}

duckdb::unique_ptr<duckdb::BaseStatistics> ColumnStatistics(const BoundScan& scan,
                                                            duckdb::column_t column) {
  if (!scan.statistics || duckdb::IsVirtualColumn(column)) return nullptr;
  const table::Field& field = scan.source.table->schema().fields.at(column);
  const auto found = scan.statistics->find(field.id);
  if (found == scan.statistics->end() || field.type.nested()) return nullptr;
  const table::ColumnStats& known = found->second;

  duckdb::BaseStatistics stats = duckdb::BaseStatistics::CreateUnknown(ToDuckDb(field.type));
  if (known.nulls == 0) stats.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  if (HasUsefulBounds(field.type.kind)) {
    const std::optional<duckdb::Value> lower = ToBound(known.lower, field.type);
    const std::optional<duckdb::Value> upper = ToBound(known.upper, field.type);
    if (lower && upper && *lower <= *upper) {
      duckdb::NumericStats::SetMin(stats, *lower);
      duckdb::NumericStats::SetMax(stats, *upper);
    }
  }
  return stats.ToUnique();
}

}  // namespace tarn::engine
