#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/lru_cache.h"
#include "storage/object_store.h"

namespace tarn::storage {

// Keeps the small table files that were last written to a remote store, since the next commit or
// merge reads them back. Only for a caller whose files have unique names: it does not notice that
// another has replaced or deleted one.
class RememberingStore final : public ObjectStore {
 public:
  static constexpr size_t kMaxFileBytes = size_t{1} << 20;

  RememberingStore(ObjectStore& store, size_t capacity_bytes)
      : store_(store), files_(capacity_bytes) {}

  ObjectInfo Stat(const std::string& url) override { return store_.Stat(url); }
  std::string Get(const std::string& url) override;
  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override;
  void Put(const std::string& url, std::string_view bytes) override;
  bool PutIfAbsent(const std::string& url, std::string_view bytes) override;
  std::unique_ptr<Upload> StartUpload(const std::string& url) override;
  void Delete(const std::string& url) override;
  void List(const std::string& url, const std::function<bool(const ObjectInfo&)>& visit) override {
    store_.List(url, visit);
  }

 private:
  ObjectStore& store_;
  LruCache files_;
};

}  // namespace tarn::storage
