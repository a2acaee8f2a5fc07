#include "storage/remembering_store.h"

#include <utility>

#include "storage/url.h"

namespace tarn::storage {
namespace {

// The operating system keeps local files, and the catalog its metadata files.
bool IsWorthKeeping(const std::string& url) {
  return (url.ends_with(".avro") || url.ends_with(".parquet") || url.ends_with(".puffin")) &&
         ParseUrl(url).kind != Url::Kind::kLocal;
}

void Keep(LruCache& files, const std::string& url, std::string_view bytes) {
  files.Put(url, std::make_shared<std::string>(bytes), bytes.size());
}

class RememberedUpload final : public Upload {
 public:
  RememberedUpload(std::unique_ptr<Upload> upload, std::string url, LruCache& files)
      : upload_(std::move(upload)), url_(std::move(url)), files_(files) {}

  void Write(std::string_view bytes) override {
    upload_->Write(bytes);
    small_ &= bytes_.size() + bytes.size() <= RememberingStore::kMaxFileBytes;
    if (small_) bytes_.append(bytes);
  }

  void Finish() override {
    upload_->Finish();
    if (small_) Keep(files_, url_, bytes_);
  }

 private:
  std::unique_ptr<Upload> upload_;
  std::string url_;
  LruCache& files_;
  std::string bytes_;
  bool small_ = true;
};

}  // namespace

std::string RememberingStore::Get(const std::string& url) {
  const auto bytes = files_.Find<std::string>(url);
  return bytes ? *bytes : store_.Get(url);
}

void RememberingStore::ReadAt(const std::string& url, int64_t offset, std::span<char> into) {
  const auto bytes = files_.Find<std::string>(url);
  if (bytes && offset >= 0 && offset <= std::ssize(*bytes) - std::ssize(into)) {
    bytes->copy(into.data(), into.size(), offset);
  } else {
    store_.ReadAt(url, offset, into);
  }
}

void RememberingStore::Put(const std::string& url, std::string_view bytes) {
  files_.Erase(url);
  store_.Put(url, bytes);
  if (bytes.size() <= kMaxFileBytes && IsWorthKeeping(url)) Keep(files_, url, bytes);
}

bool RememberingStore::PutIfAbsent(const std::string& url, std::string_view bytes) {
  files_.Erase(url);
  return store_.PutIfAbsent(url, bytes);
}

std::unique_ptr<Upload> RememberingStore::StartUpload(const std::string& url) {
  files_.Erase(url);
  std::unique_ptr<Upload> upload = store_.StartUpload(url);
  if (!IsWorthKeeping(url)) return upload;
  return std::make_unique<RememberedUpload>(std::move(upload), url, files_);
}

void RememberingStore::Delete(const std::string& url) {
  files_.Erase(url);
  store_.Delete(url);
}

}  // namespace tarn::storage
