#include "storage/routing_store.h"

#include <algorithm>
#include <utility>

#include "storage/local_store.h"
#include "storage/pinned_store.h"
#include "storage/s3/store.h"
#include "storage/url.h"

namespace tarn::storage {

RoutingStore::RoutingStore(Clock& clock, Random& random, StopSwitch stop)
    : clock_(clock), random_(random), stop_(std::move(stop)), local_(MakeLocalStore(counters_)) {}

std::shared_ptr<ObjectStore> RoutingStore::PinnedTo(const s3::Settings& settings,
                                                    const std::string& bucket) {
  constexpr size_t kMaxKept = 32;
  const std::scoped_lock lock(s3_mutex_);
  const auto kept = std::ranges::find_if(pinned_, [&](const Pinned& entry) {
    return entry.settings == settings && entry.bucket == bucket;
  });
  if (kept != pinned_.end()) {
    pinned_.splice(pinned_.begin(), pinned_, kept);
  } else {
    auto remote = s3::MakeStore(settings, counters_, clock_, random_, stop_);
    pinned_.push_front({settings, bucket, Pin(std::move(remote), settings.endpoint, bucket)});
    if (pinned_.size() > kMaxKept) pinned_.pop_back();
  }
  return pinned_.front().store;
}

ObjectStore& RoutingStore::For(const std::string& url) {
  if (ParseUrl(url).kind == Url::Kind::kLocal) return *local_;
  const std::scoped_lock lock(s3_mutex_);
  if (!s3_) s3_ = s3::MakeStore(s3::ReadSettings(), counters_, clock_, random_, stop_);
  return *s3_;
}

}  // namespace tarn::storage
