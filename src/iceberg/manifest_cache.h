#pragma once

#include <cstddef>

#include "base/lru_cache.h"

namespace tarn::iceberg {

// What was last read from manifests and manifest lists, which never change.
class ManifestCache : public LruCache {
 public:
  static constexpr size_t kDefaultBytes = size_t{48} << 20;

  explicit ManifestCache(size_t capacity_bytes = kDefaultBytes) : LruCache(capacity_bytes) {}
};

}  // namespace tarn::iceberg
