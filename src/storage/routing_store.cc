#include "storage/routing_store.h"

#include <algorithm>
#include <utility>

#include "storage/azure/client.h"
#include "storage/local_store.h"
#include "storage/pinned_store.h"
#include "storage/remote/store.h"
#include "storage/s3/client.h"
#include "storage/url.h"

namespace tarn::storage {

RoutingStore::RoutingStore(Clock& clock, Random& random, StopSwitch stop)
    : clock_(clock),
      random_(random),
      stop_(std::move(stop)),
      local_(MakeLocalStore(local_counters_)) {}

std::shared_ptr<FileStore> RoutingStore::PinnedTo(const s3::Settings& settings,
                                                  const std::string& bucket) {
  return Keep({.s3 = settings, .bucket = bucket},
              [&] { return Pin(Start(settings), settings.endpoint, bucket); });
}

std::shared_ptr<FileStore> RoutingStore::PinnedTo(const azure::Settings& settings) {
  return Keep({.azure = settings}, [&] { return Start(settings); });
}

std::unique_ptr<FileStore> RoutingStore::Start(const s3::Settings& settings) {
  return remote::MakeStore(s3::MakeClient(settings, counters_, clock_, stop_),
                           Retrier(clock_, random_, stop_), random_);
}

std::unique_ptr<FileStore> RoutingStore::Start(const azure::Settings& settings) {
  return remote::MakeStore(azure::MakeClient(settings, counters_, stop_),
                           Retrier(clock_, random_, stop_), random_);
}

std::shared_ptr<FileStore> RoutingStore::Keep(
    const Key& key, const std::function<std::unique_ptr<FileStore>()>& start) {
  constexpr size_t kMaxKept = 32;
  const std::scoped_lock lock(mutex_);
  const auto kept = std::ranges::find(pinned_, key, &Pinned::first);
  if (kept != pinned_.end()) {
    pinned_.splice(pinned_.begin(), pinned_, kept);
  } else {
    pinned_.emplace_front(key, start());
    if (pinned_.size() > kMaxKept) pinned_.pop_back();
  }
  return pinned_.front().second;
}

FileStore& RoutingStore::For(const std::string& url) {
  const Url place = ParseUrl(url);
  if (place.kind == Url::Kind::kLocal) return *local_;
  const std::scoped_lock lock(mutex_);
  if (place.kind == Url::Kind::kAzure) {
    std::unique_ptr<FileStore>& account = azure_[place.endpoint];
    if (!account) account = Start(azure::ReadSettings(place.endpoint));
    return *account;
  }
  if (!s3_) s3_ = Start(s3::ReadSettings());
  return *s3_;
}

}  // namespace tarn::storage
