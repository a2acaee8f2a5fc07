#include "source/source.h"

#include <algorithm>

namespace tarn::source {

// Large ranges make large files. A multiple of `readers` keeps them all busy to the end.
int64_t CountRanges(int64_t bytes, size_t readers, int64_t range_bytes) {
  constexpr int64_t kMinBytes = 16 << 20;
  constexpr int64_t kMaxBytes = 512 << 20;
  constexpr int64_t kMaxCount = 100'000;
  const auto pieces = [bytes](int64_t size) { return (bytes + size - 1) / size; };
  const auto each = static_cast<int64_t>(readers);
  const int64_t count = range_bytes > 0
                            ? pieces(range_bytes)
                            : std::min(pieces(kMaxBytes * each) * each, bytes / kMinBytes);
  return std::clamp<int64_t>(count, 1, kMaxCount);
}

TableInfoPtr FindTable(const std::vector<TableInfoPtr>& tables, const std::string& name) {
  const auto found = std::ranges::lower_bound(tables, name, {}, &TableInfo::name);
  return found != tables.end() && (*found)->name == name ? *found : nullptr;
}

}  // namespace tarn::source
