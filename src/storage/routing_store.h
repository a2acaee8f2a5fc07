#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "base/random.h"
#include "base/stop_switch.h"
#include "storage/object_store.h"
#include "storage/request_counters.h"
#include "storage/s3/settings.h"

namespace tarn::storage {

// Hands each URL to the store for its scheme. A remote store starts on its first use.
class RoutingStore final : public ObjectStore {
 public:
  // After `stop`, requests that succeed promptly still do, so that a job can make its last commit,
  // but none is retried or waited for long: those throw Code::kCancelled.
  RoutingStore(Clock& clock, Random& random, StopSwitch stop = {});

  const RequestCounters& counters() const { return counters_; }
  // A store for the one endpoint of `settings`, which shares this one's counters and stop, and must
  // not outlive it. Recent ones are kept, with their connections.
  std::shared_ptr<ObjectStore> PinnedTo(const s3::Settings& settings, const std::string& bucket);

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
  struct Pinned {
    s3::Settings settings;
    std::string bucket;
    std::shared_ptr<ObjectStore> store;
  };

  ObjectStore& For(const std::string& url);

  Clock& clock_;
  Random& random_;
  StopSwitch stop_;
  RequestCounters counters_;
  std::unique_ptr<ObjectStore> local_;
  std::mutex s3_mutex_;
  std::unique_ptr<ObjectStore> s3_;
  std::list<Pinned> pinned_;  // Latest used first.
};

}  // namespace tarn::storage
