#include "base/lru_cache.h"

#include <iterator>
#include <utility>

namespace tarn {

void LruCache::Put(std::string key, std::shared_ptr<const void> value, size_t size_bytes) {
  size_bytes += key.size() + sizeof(Item);
  const std::scoped_lock lock(mutex_);
  if (size_bytes > capacity_bytes_ || by_key_.contains(key)) return;
  items_.push_front({.key = std::move(key), .value = std::move(value), .size_bytes = size_bytes});
  by_key_.emplace(items_.front().key, items_.begin());
  size_bytes_ += size_bytes;
  while (size_bytes_ > capacity_bytes_) Drop(std::prev(items_.end()));
}

void LruCache::Erase(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) Drop(found->second);
}

std::shared_ptr<const void> LruCache::FindAny(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  items_.splice(items_.begin(), items_, found->second);
  return found->second->value;
}

void LruCache::Drop(std::list<Item>::iterator item) {
  size_bytes_ -= item->size_bytes;
  by_key_.erase(item->key);
  items_.erase(item);
}

}  // namespace tarn
