#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tarn::storage {

// Bytes that never change under their key, in a local folder of bounded size that processes share.
// The least recently used go first. An entry is checked as it is read, so a crash, a full disk or
// a deleted folder costs only time. Safe from any thread.
class DiskCache {
 public:
  static constexpr int64_t kBlockBytes = 256 << 10;

  using Fetch = std::function<void(int64_t offset, std::span<char> into)>;

  // For new entries. With kSpare they push no other out, and are not kept if the cache is full.
  enum class Room : uint8_t { kMade, kSpare };

  DiskCache(std::filesystem::path folder, int64_t capacity_bytes);

  // From $TARN_CACHE_SIZE, or else 10 GB or a tenth of the disk of `folder`, whichever is less.
  static int64_t ConfiguredCapacity(const std::filesystem::path& folder);

  std::optional<std::string> Get(const std::string& key);
  void Put(const std::string& key, std::string_view bytes, Room room = Room::kMade);

  // Reads part of the object `key`, which has `size` bytes. Neighbouring blocks that are not held
  // take one `fetch`.
  void Read(const std::string& key, int64_t size, int64_t offset, std::span<char> into,
            const Fetch& fetch, Room room = Room::kMade);

  int64_t served_bytes() const { return served_bytes_; }  // By Read(), with no fetch.

 private:
  std::filesystem::path PathOf(const std::string& key) const;
  bool Load(const std::string& key, std::span<char> into) const;
  void Store(const std::string& key, std::string_view bytes) const;
  bool Reserve(int64_t bytes, Room room) const;
  int64_t Evict(int64_t target_bytes) const;

  std::filesystem::path folder_;
  int64_t capacity_bytes_;
  std::atomic<int64_t> served_bytes_ = 0;
};

}  // namespace tarn::storage
