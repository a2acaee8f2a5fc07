#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/disk_cache.h"
#include "storage/file_store.h"

namespace tarn::files {

// One version of one object, as a store that holds nothing else and takes no writes. A read is
// Code::kUnavailable once the object has been replaced. Safe from any thread, but for Hold().
class Object final : public storage::ObjectStore {
 public:
  // `cache` may be null.
  Object(std::shared_ptr<storage::FileStore> store, storage::DiskCache* cache,
         storage::ObjectInfo info);
  Object(storage::ObjectInfo info, std::string bytes);  // In memory alone.

  const storage::ObjectInfo& info() const { return info_; }
  bool remote() const { return !origin_.empty(); }
  const std::string& origin() const { return origin_; }
  // Differs between any two versions of any objects, and between identities that read them.
  std::string Key() const;

  // Keeps this part in memory, instead of what was kept before, and returns it.
  std::string_view Hold(int64_t offset, int64_t length);
  int64_t held_bytes() const { return std::ssize(held_); }

  storage::ObjectInfo Stat(const std::string& /*url*/) override { return info_; }
  std::string Get(const std::string& url) override;
  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override;

 private:
  using Text = const std::string&;

  [[noreturn]] static void Refuse();
  void Put(Text, std::string_view) override { Refuse(); }
  bool PutIfAbsent(Text, std::string_view) override { Refuse(); }
  std::unique_ptr<storage::Upload> StartUpload(Text) override { Refuse(); }
  void Delete(Text) override { Refuse(); }
  void List(Text, const std::function<bool(const storage::ObjectInfo&)>&) override { Refuse(); }

  std::shared_ptr<storage::FileStore> store_;
  storage::DiskCache* cache_ = nullptr;
  storage::ObjectInfo info_;
  std::string origin_;
  int64_t held_offset_ = 0;
  std::string held_;
};

}  // namespace tarn::files
