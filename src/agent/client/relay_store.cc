#include <algorithm>
#include <semaphore>
#include <utility>

#include "agent/client/remote_lake.h"
#include "base/file.h"

namespace tarn::agent {
namespace {

constexpr auto kChunk = static_cast<int64_t>(kChunkBytes);
// On a slow link, all of their chunks must arrive within the server's time for one body.
constexpr int kTransfersAtOnce = 4;

class RelayStore final : public storage::ObjectStore {
 public:
  RelayStore(RunLink& link, std::filesystem::path scratch, Random& random)
      : link_(link), scratch_(std::move(scratch)), random_(random) {}

  storage::ObjectInfo Stat(const std::string& url) override {
    return {.url = url, .size = Open(url, 0).Integer("size")};
  }

  std::string Get(const std::string& url) override {
    Message first = Open(url, kChunk);
    const size_t had = first.bytes.size();
    first.bytes.resize(std::max(had, static_cast<size_t>(first.Integer("size"))));
    ReadAt(url, static_cast<int64_t>(had), std::span(first.bytes).subspan(had));
    return std::move(first.bytes);
  }

  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override {
    const Turn turn(turns_);
    for (size_t at = 0; at < into.size(); at += kChunkBytes) {
      const size_t length = std::min(into.size() - at, kChunkBytes);
      const Message reply = link_.Call(
          "read",
          {{{"url", url}, {"offset", offset + static_cast<int64_t>(at)}, {"length", length}}});
      if (reply.bytes.size() != length) {
        throw Error(Code::kUnavailable, "{} sent the wrong part of {}", link_.url(), url);
      }
      std::ranges::copy(reply.bytes, into.subspan(at).begin());
    }
  }

  void Put(const std::string& url, std::string_view bytes) override {
    Send(url, std::ssize(bytes), [&](int64_t offset, std::span<char> into) {
      bytes.copy(into.data(), into.size(), static_cast<size_t>(offset));
    });
  }

  std::unique_ptr<storage::Upload> StartUpload(const std::string& url) override {
    return std::make_unique<Upload>(*this, url);
  }

  void Delete(const std::string& url) override {
    const Turn turn(turns_);
    link_.Call("delete", {{{"url", url}}});
  }

  bool PutIfAbsent(const std::string& /*url*/, std::string_view /*bytes*/) override {
    NotForAgents("commit by a file");
  }
  void List(const std::string& /*url*/,
            const std::function<bool(const storage::ObjectInfo&)>& /*visit*/) override {
    NotForAgents("list files");
  }

 private:
  using Turns = std::counting_semaphore<kTransfersAtOnce>;

  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) { turns_.acquire(); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { turns_.release(); }

   private:
    Turns& turns_;
  };

  // A writer keeps a file open for each partition, and the server must not hold them all.
  class Upload final : public storage::Upload {
   public:
    Upload(RelayStore& store, std::string url)
        : store_(store),
          url_(std::move(url)),
          file_(store.scratch_ / store.random_.Uuid(), File::Mode::kCreate, 0600) {
      std::error_code ignored;  // The next start empties the folder.
      std::filesystem::remove(file_.path(), ignored);
    }

    void Write(std::string_view bytes) override {
      file_.WriteAt(size_, bytes);
      size_ += std::ssize(bytes);
    }

    void Finish() override {
      store_.Send(url_, size_,
                  [&](int64_t offset, std::span<char> into) { file_.ReadAt(offset, into); });
    }

   private:
    RelayStore& store_;
    std::string url_;
    File file_;
    int64_t size_ = 0;
  };

  Message Open(const std::string& url, int64_t length) {
    const Turn turn(turns_);
    return link_.Call("open", {{{"url", url}, {"length", length}}});
  }

  void Send(const std::string& url, int64_t size,
            const std::function<void(int64_t, std::span<char>)>& read) {
    const Turn turn(turns_);
    int64_t upload = 0;
    for (int64_t at = 0; at == 0 || at < size; at += kChunk) {
      Message chunk{{{"url", url}, {"upload", upload}, {"more", at + kChunk < size}},
                    std::string(static_cast<size_t>(std::min(size - at, kChunk)), '\0')};
      read(at, chunk.bytes);
      upload = link_.Call("put", std::move(chunk)).Integer("upload");
    }
  }

  RunLink& link_;
  const std::filesystem::path scratch_;
  Random& random_;
  Turns turns_{kTransfersAtOnce};
};

}  // namespace

std::unique_ptr<storage::ObjectStore> OpenRelayStore(RunLink& link, std::filesystem::path scratch,
                                                     Random& random) {
  return std::make_unique<RelayStore>(link, std::move(scratch), random);
}

}  // namespace tarn::agent
