#include <cstdlib>
#include <map>
#include <mutex>

#include "agent/client/remote_lake.h"
#include "catalog/remote/access.h"
#include "storage/forwarding_store.h"

namespace tarn::agent {
namespace {

class ChoosingStore final : public storage::ForwardingStore {
 public:
  ChoosingStore(RunLink& link, Storage storage, const storage::Env& direct, ObjectStore& relay)
      : link_(link),
        storage_(storage),
        direct_(direct.store),
        relay_(relay),
        settings_("server", {{"catalog_type", "rest"}, {"url", link.url()}}),
        access_(direct, settings_) {}

 private:
  ObjectStore& For(const std::string& url) override {
    const storage::Url::Kind kind = storage::ParseUrl(url).kind;
    if (storage_ == Storage::kServer || kind == storage::Url::Kind::kLocal) return relay_;
    if (storage_ == Storage::kOwn) return direct_;
    return kind == storage::Url::Kind::kS3 && IsVended(url) ? direct_ : relay_;
  }

  bool IsVended(const std::string& url) {
    const std::scoped_lock lock(mutex_);
    for (size_t slash = url.find('/'); slash != std::string::npos;
         slash = url.find('/', slash + 1)) {
      const auto found = vended_.find(std::string_view(url).substr(0, slash));
      if (found != vended_.end()) return found->second;
    }
    const Message reply = Borrow(url);
    return vended_[reply.Text("folder")] = !reply.At("config").empty();
  }

  Message Borrow(const std::string& url) {
    Message reply = link_.Call("credentials", {{{"url", url}}});
    auto config = json::TextsAt(reply.head, "config");
    // Only the server can encrypt and address as it is set to, or reach its own loopback.
    if (config.contains("s3.sse.type") ||
        json::TextAt(reply.At("config"), "s3.path-style-access") == "false" ||
        (IsLoopback(json::TextAt(reply.At("config"), "s3.endpoint")) && !IsLoopback(link_.url()))) {
      reply.head.erase("config");
    }
    if (reply.At("config").empty()) return reply;
    const catalog::remote::Grant grant{
        {config["s3.access-key-id"], config["s3.secret-access-key"], config["s3.session-token"]},
        std::strtoll(config["s3.session-token-expires-at-ms"].c_str(), nullptr, 10),
        config["s3.endpoint"],
        config["client.region"]};
    access_.Open(reply.Text("folder"), grant, [this, url] { Borrow(url); });
    return reply;
  }

  RunLink& link_;
  const Storage storage_;
  ObjectStore& direct_;
  ObjectStore& relay_;
  const catalog::remote::Settings settings_;
  catalog::remote::Access access_;
  std::mutex mutex_;
  std::map<std::string, bool, std::less<>> vended_;  // By folder.
};

}  // namespace

std::unique_ptr<storage::ObjectStore> OpenChoosingStore(RunLink& link, Storage storage,
                                                        const storage::Env& direct,
                                                        storage::ObjectStore& relay) {
  return std::make_unique<ChoosingStore>(link, storage, direct, relay);
}

}  // namespace tarn::agent
