#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tarn {

// Keeps the values that were used last. A key stands for one value of one type. Safe from any
// thread.
class LruCache {
 public:
  explicit LruCache(size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Null if absent.
  template <typename T>
  std::shared_ptr<const T> Find(const std::string& key) {
    return std::static_pointer_cast<const T>(FindAny(key));
  }
  // Does nothing if the key has a value.
  void Put(std::string key, std::shared_ptr<const void> value, size_t size_bytes);
  void Erase(const std::string& key);

 private:
  struct Item {
    std::string key;
    std::shared_ptr<const void> value;
    size_t size_bytes = 0;
  };

  std::shared_ptr<const void> FindAny(const std::string& key);
  void Drop(std::list<Item>::iterator item);

  const size_t capacity_bytes_;
  std::mutex mutex_;
  std::list<Item> items_;  // The last used comes first.
  std::unordered_map<std::string_view, std::list<Item>::iterator> by_key_;
  size_t size_bytes_ = 0;
};

}  // namespace tarn
