#include "storage/pinned_store.h"

#include <utility>

#include "base/error.h"
#include "storage/s3/settings.h"
#include "storage/url.h"

namespace tarn::storage {
namespace {

class PinnedStore final : public ObjectStore {
 public:
  PinnedStore(std::unique_ptr<ObjectStore> remote, std::string endpoint)
      : remote_(std::move(remote)), endpoint_(std::move(endpoint)) {}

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
    For(url).List(url, visit);
  }

 private:
  bool Serves(const std::string& endpoint) const {
    if (endpoint.empty() || endpoint == endpoint_) return true;
    if (endpoint == s3::kGoogleEndpoint) return !endpoint_.empty();  // It stands in for Google.
    return s3::IsAwsEndpoint(endpoint) && (endpoint_.empty() || s3::IsAwsEndpoint(endpoint_));
  }

  ObjectStore& For(const std::string& url) const {
    const Url place = ParseUrl(url);
    if (place.kind == Url::Kind::kLocal || !Serves(place.endpoint)) {
      throw Error(Code::kDenied, "{} is not on {}, and a table opened there must keep to it", url,
                  endpoint_.empty() ? "Amazon S3" : endpoint_);
    }
    return *remote_;
  }

  std::unique_ptr<ObjectStore> remote_;
  std::string endpoint_;
};

}  // namespace

std::unique_ptr<ObjectStore> Pin(std::unique_ptr<ObjectStore> remote, std::string endpoint) {
  return std::make_unique<PinnedStore>(std::move(remote), std::move(endpoint));
}

}  // namespace tarn::storage
