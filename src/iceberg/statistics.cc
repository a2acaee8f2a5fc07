#include "iceberg/statistics.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/parallel.h"
#include "table/contents.h"

namespace tarn::iceberg {
namespace {

using table::ColumnStats;
using table::Literal;

constexpr int64_t kMaxFiles = 10'000;
constexpr size_t kMaxManifests = 128;  // A table whose manifests are being merged has fewer.
constexpr int64_t kMaxManifestBytes = 2 << 20;

bool IsSmall(const std::vector<ManifestFile>& manifests) {
  const std::optional<LiveCounts> live = CountLive(manifests);
  table::Int128 size_bytes = 0;
  for (const ManifestFile& manifest : manifests) size_bytes += manifest.size_bytes;
  return live && live->data.files <= kMaxFiles && manifests.size() <= kMaxManifests &&
         size_bytes <= kMaxManifestBytes;
}

void AddCount(std::optional<int64_t> count, std::optional<int64_t>& sum) {
  if (sum && (!count || *count < 0 || __builtin_add_overflow(*sum, *count, &*sum))) sum.reset();
}

// The least or greatest of the bounds seen, unless one was unknown.
class Extreme {
 public:
  explicit Extreme(std::strong_ordering further) : further_(further) {}

  void Add(Literal bound) {
    if (table::IsNull(bound)) {
      known_ = false;
    } else if (table::IsNull(value_) || table::Compare(bound, value_) == further_) {
      value_ = std::move(bound);
    }
  }

  std::optional<std::string> ToBytes(const table::Type& type) const {
    if (!known_ || table::IsNull(value_)) return std::nullopt;
    return table::ToBytes(value_, type);
  }

 private:
  std::strong_ordering further_;
  bool known_ = true;
  Literal value_;
};

class ColumnSum {
 public:
  explicit ColumnSum(const table::Field& field) : field_(&field) {}

  void Add(const table::DataFile& file) {
    // A column with no statistics may be absent, and so NULL or its default, or just unmeasured.
    static const ColumnStats kUnknown;
    const auto found = file.stats.find(field_->id);
    const ColumnStats& stats = found == file.stats.end() ? kUnknown : found->second;
    table::Contents contents = table::DescribeContents(stats, field_->type, file.rows);
    AddCount(stats.values, counts_.values);
    AddCount(stats.nulls, counts_.nulls);
    AddCount(contents.nans ? stats.nans : 0, counts_.nans);
    if (!contents.ordinary) return;
    lower_.Add(std::move(contents.lower));
    upper_.Add(std::move(contents.upper));
  }

  void WriteTo(TableStats& all) const {
    ColumnStats stats = counts_;
    const table::TypeKind kind = field_->type.kind;
    if (kind != table::TypeKind::kFloat && kind != table::TypeKind::kDouble) stats.nans.reset();
    stats.lower = lower_.ToBytes(field_->type);
    stats.upper = upper_.ToBytes(field_->type);
    if (stats != ColumnStats()) all[field_->id] = std::move(stats);
  }

 private:
  const table::Field* field_;
  ColumnStats counts_{.values = 0, .nulls = 0, .nans = 0};
  Extreme lower_{std::strong_ordering::less};
  Extreme upper_{std::strong_ordering::greater};
};

}  // namespace

TableStats SumStatistics(const ManifestReader& reader, const Snapshot& snapshot,
                         const table::Schema& schema) {
  std::vector<ManifestFile> manifests = reader.LiveManifests(&snapshot);
  std::erase_if(manifests, [](const ManifestFile& manifest) { return manifest.deletes; });
  if (manifests.empty() || !IsSmall(manifests)) return {};
  std::vector<ColumnSum> columns;
  for (const table::Field& field : schema.fields) {
    if (!field.type.nested()) columns.emplace_back(field);
  }
  std::mutex mutex;
  ParallelFor(manifests.size(), kIoThreads, [&](size_t i) {
    reader.Read(manifests[i], {.only_live = true}, [&](const ManifestEntry& entry) {
      const std::scoped_lock lock(mutex);
      for (ColumnSum& column : columns) column.Add(entry.file);
    });
  });
  TableStats stats;
  for (const ColumnSum& column : columns) column.WriteTo(stats);
  return stats;
}

size_t SizeInMemory(const TableStats& stats) {
  size_t size_bytes = 0;
  for (const auto& [id, column] : stats) {
    size_bytes += sizeof(TableStats::value_type) + (column.lower ? column.lower->size() : 0) +
                  (column.upper ? column.upper->size() : 0);
  }
  return size_bytes;
}

}  // namespace tarn::iceberg
