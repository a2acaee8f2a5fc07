#include "storage/remote/upload.h"

#include <deque>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"

namespace tarn::storage::remote {
namespace {

constexpr size_t kPartsInFlight = 2;
constexpr int kMaxParts = 10'000;  // S3's limit.
constexpr int kPartsPerDoubling = 2'000;

class PartedUpload final : public Upload {
 public:
  PartedUpload(Client& client, const Retrier& retrier, std::string url, std::string token,
               bool only_new)
      : client_(client),
        retrier_(retrier),
        url_(std::move(url)),
        token_(std::move(token)),
        only_new_(only_new) {}

  ~PartedUpload() override {
    in_flight_.clear();  // Waits, since a part that lands after the abort would be kept.
    if (id_.empty()) return;
    try {
      client_.AbortUpload(url_, id_);
    } catch (const Error& error) {
      if (error.code() == Code::kNotFound) return;
      log::Warning(
          Format("parts of {} stay in the bucket until a lifecycle rule for incomplete "
                 "uploads removes them",
                 url_));
    }
  }

  void Write(std::string_view bytes) override {
    TARN_CHECK(std::exchange(usable_, false));
    while (!bytes.empty()) {
      if (buffer_.size() == PartBytes()) SendPart();
      const std::string_view piece = bytes.substr(0, PartBytes() - buffer_.size());
      // Doubling past a part's size would waste nearly as much again.
      if (buffer_.size() + piece.size() > PartBytes() / 8) buffer_.reserve(PartBytes());
      buffer_.append(piece);
      bytes.remove_prefix(piece.size());
    }
    usable_ = true;
  }

  void Finish() override {
    TARN_CHECK(std::exchange(usable_, false));
    if (parts_ > 0) SendPart();
    while (!in_flight_.empty()) AwaitPart();
    if (only_new_ && !client_.CanWriteIfAbsent(url_)) {
      retrier_.Run([&] { CheckAbsent(); });
      only_new_ = false;
    }
    retrier_.Run([&] { Complete(); });
    id_.clear();
    std::string().swap(buffer_);
  }

 private:
  struct SentPart {
    std::string name;
    std::string buffer;  // To fill again.
  };

  size_t PartBytes() const { return kPartBytes << (parts_ / kPartsPerDoubling); }

  void SendPart() {
    if (parts_ == kMaxParts) {
      throw Error(Code::kUnsupported, "cannot write {}: it is over 484 GB; write smaller files",
                  url_);
    }
    if (parts_ == 0) retrier_.Run([&] { id_ = client_.CreateUpload(url_, token_); });
    std::string next = in_flight_.size() == kPartsInFlight ? AwaitPart() : "";
    next.clear();
    SentPart part{.buffer = std::exchange(buffer_, std::move(next))};
    in_flight_.push_back(
        std::async(std::launch::async, [this, number = ++parts_, part = std::move(part)]() mutable {
          retrier_.Run([&] { part.name = client_.UploadPart(url_, id_, number, part.buffer); });
          return std::move(part);
        }));
  }

  std::string AwaitPart() {
    SentPart part = in_flight_.front().get();
    in_flight_.pop_front();
    names_.push_back(std::move(part.name));
    return std::move(part.buffer);
  }

  std::optional<std::string> StoredToken() {
    try {
      return client_.HeadObject(url_).token;
    } catch (const Error& error) {
      if (error.code() != Code::kNotFound) throw;
      return std::nullopt;
    }
  }

  void CheckAbsent() {
    if (StoredToken()) throw Error(Code::kExists, "cannot write {}: it exists already", url_);
  }

  void Complete() {
    if (parts_ == 0 && !only_new_) return client_.PutObject(url_, buffer_);
    try {
      if (parts_ == 0) return client_.PutNewObject(url_, buffer_, token_);
      client_.CompleteUpload(url_, {.id = id_, .token = token_, .names = names_}, only_new_);
    } catch (const Error& error) {
      // An earlier try may have succeeded, and only its reply been lost.
      const bool repeated = error.code() == Code::kNotFound || error.code() == Code::kExists;
      if (!repeated || StoredToken() != token_) throw;
    }
  }

  Client& client_;
  const Retrier& retrier_;
  std::string url_;
  std::string token_;
  bool only_new_;
  std::string id_;  // While there is an upload to abort.
  std::string buffer_;
  int parts_ = 0;
  std::vector<std::string> names_;
  std::deque<std::future<SentPart>> in_flight_;
  bool usable_ = true;  // False after a failure, which may have lost bytes.
};

}  // namespace

std::unique_ptr<Upload> MakeUpload(Client& client, const Retrier& retrier, std::string url,
                                   std::string token, bool only_new) {
  return std::make_unique<PartedUpload>(client, retrier, std::move(url), std::move(token),
                                        only_new);
}

}  // namespace tarn::storage::remote
