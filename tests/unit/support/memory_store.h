#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/error.h"
#include "storage/object_store.h"

namespace tarn::test {

// Objects in memory, for tests that make thousands.
class MemoryStore final : public storage::ObjectStore {
 public:
  storage::ObjectInfo Stat(const std::string& url) override {
    return {.url = url, .size = std::ssize(Get(url))};
  }
  std::string Get(const std::string& url) override {
    const std::scoped_lock lock(mutex_);
    ++gets;
    const auto found = objects_.find(url);
    if (found == objects_.end()) throw Error(Code::kNotFound, "{} does not exist", url);
    return found->second;
  }
  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override {
    TARN_CHECK(Get(url).copy(into.data(), into.size(), offset) == into.size());
  }
  void Put(const std::string& url, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    if (before_put) before_put(url);
    ++puts;
    objects_[url] = bytes;
  }
  bool PutIfAbsent(const std::string& url, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    return objects_.emplace(url, bytes).second;
  }
  std::unique_ptr<storage::Upload> StartUpload(const std::string& url) override {
    return std::make_unique<Parts>(*this, url);
  }
  void Delete(const std::string& url) override {
    const std::scoped_lock lock(mutex_);
    objects_.erase(url);
  }
  void List(const std::string& url,
            const std::function<bool(const storage::ObjectInfo&)>& visit) override {
    for (const std::string& found : Urls()) {
      if (found.starts_with(url + "/") && !visit(Stat(found))) return;
    }
  }

  std::set<std::string> Urls() {
    const std::scoped_lock lock(mutex_);
    std::set<std::string> urls;
    for (const auto& [url, bytes] : objects_) urls.insert(url);
    return urls;
  }

  int gets = 0;
  int puts = 0;
  std::function<void(const std::string& url)> before_put;  // May throw.

 private:
  class Parts final : public storage::Upload {
   public:
    Parts(MemoryStore& store, std::string url) : store_(store), url_(std::move(url)) {}
    void Write(std::string_view bytes) override { bytes_ += bytes; }
    void Finish() override { store_.Put(url_, bytes_); }

   private:
    MemoryStore& store_;
    std::string url_;
    std::string bytes_;
  };

  std::mutex mutex_;
  std::map<std::string, std::string> objects_;
};

}  // namespace tarn::test
