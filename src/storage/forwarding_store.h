#pragma once

#include "storage/object_store.h"
#include "storage/url.h"

namespace tarn::storage {

// Hands each call to the store that For() picks for its URL.
class ForwardingStore : public ObjectStore {
 public:
  ObjectInfo Stat(const std::string& url) override { return For(url).Stat(url); }
  std::string Get(const std::string& url) override { return For(url).Get(url); }
  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override {
    For(url).ReadAt(url, offset, into);
  }
  void Put(const std::string& url, std::string_view bytes) override { For(url).Put(url, bytes); }
  bool PutIfAbsent(const std::string& url, std::string_view bytes) override {
    return For(url).PutIfAbsent(url, bytes);
  }
  std::unique_ptr<Upload> StartUpload(const std::string& url) override {
    return For(url).StartUpload(url);
  }
  void Delete(const std::string& url) override { For(url).Delete(url); }
  void List(const std::string& url, const std::function<bool(const ObjectInfo&)>& visit) override {
    For(AsFolder(url)).List(url, visit);
  }

 private:
  virtual ObjectStore& For(const std::string& url) = 0;
};

}  // namespace tarn::storage
