#include "source/postgres/stream.h"

#include <algorithm>
#include <utility>

#include "source/postgres/fingerprint.h"

namespace tarn::source::postgres {
namespace {

class Stream final : public ChangeStream {
 public:
  Stream(Address address, FeedOptions options, BinarySwitch binary, PgoutputDecoder decoder,
         std::stop_token stop)
      : address_(std::move(address)),
        options_(std::move(options)),
        binary_(std::move(binary)),
        stop_(std::move(stop)),
        decoder_(std::move(decoder)),
        opened_at_(decoder_.position()) {}

  void Follow(const TableInfoPtr& table, Position from) override {
    TARN_CHECK(!decoder_.in_transaction());
    if (*binary_ && !Relation::Of(*table).binary()) {
      *binary_ = false;
      feed_.reset();
      unread_ = WireReader("");
    }
    decoder_.Follow(table, from);
  }

  void Unfollow(const std::string& table) override { decoder_.Unfollow(table); }

  TableInfoPtr Resolve(const std::string& name, const std::string& fingerprint,
                       const Description& now) override {
    TableInfoPtr table = FindTable(now.tables, name);
    if (table && table->fingerprint == fingerprint) return table;
    const Oid id = TableOf(fingerprint);
    const auto same = std::ranges::find(
        now.tables, id, [](const TableInfoPtr& other) { return Relation::Of(*other).id; });
    return same == now.tables.end()
               ? table
               : WithPast(fingerprint, *same, std::max(opened_at_, acknowledged_), now.head);
  }

  void StopAt(std::optional<Position> limit) override { limit_ = limit; }

  void Receive(Duration wait, bool finish) override {
    if (finish && !decoder_.in_transaction()) return;

    if (unread_.empty()) {
      block_ = Fetch(wait);
      unread_ = WireReader(block_);
    }
    while (!unread_.empty()) {
      WireReader rest = unread_;
      const std::string_view message = rest.Bytes(rest.Read<uint32_t>());
      if (limit_ && IsPastLimit(message)) return decoder_.NoteProgress(*limit_);
      unread_ = rest;
      if (message.starts_with(kProgressMessage)) {
        decoder_.NoteProgress(Position{WireReader(message.substr(1)).Read<uint64_t>()});
      } else {
        decoder_.Decode(message);
      }
      if (finish && !decoder_.in_transaction()) return;
    }
  }

  Drift Verify(const TableInfo& now) override { return decoder_.Verify(now); }

  bool in_transaction() const override { return decoder_.in_transaction(); }
  Position position() const override { return decoder_.position(); }
  int64_t buffered_bytes() const override { return decoder_.buffered_bytes(); }
  std::optional<Instant> oldest_buffered() const override { return decoder_.oldest_buffered(); }
  std::vector<TableChanges> Take() override { return decoder_.Take(); }

  std::vector<std::string> TakeNotes() override {
    return feed_ ? feed_->TakeNotes() : std::vector<std::string>();
  }

  void Acknowledge(Position position) override {
    acknowledged_ = position;
    if (feed_) feed_->Acknowledge(position);
  }

  void Close() override {
    if (const std::unique_ptr<Feed> feed = std::move(feed_)) feed->Close(stop_);
  }

 private:
  // Both kinds of message start with a position: of the commit to come, or of what is complete.
  bool IsPastLimit(std::string_view message) const {
    return (message.starts_with('B') || message.starts_with(kProgressMessage)) &&
           Position{WireReader(message.substr(1)).Read<uint64_t>()} >= limit_;
  }

  std::string Fetch(Duration wait) {
    options_.binary = *binary_;
    if (!feed_) feed_ = std::make_unique<Feed>(address_, options_, position(), acknowledged_);
    try {
      return feed_->Next(wait);
    } catch (const Error& error) {
      if (error.code() != Code::kUnsupported || !std::exchange(*binary_, false)) throw;
      throw Error(Code::kUnavailable, "{}; changes will be read as text", error.what());
    }
  }

  Address address_;
  FeedOptions options_;
  BinarySwitch binary_;
  std::stop_token stop_;
  PgoutputDecoder decoder_;
  const Position opened_at_;
  Position acknowledged_{};  // The server ignores 0.
  std::optional<Position> limit_;
  std::unique_ptr<Feed> feed_;  // Started when first needed, once the tables are known.
  std::string block_;
  WireReader unread_{""};
};

}  // namespace

std::unique_ptr<ChangeStream> OpenStream(const Address& address, const FeedOptions& options,
                                         const BinarySwitch& binary, PgoutputDecoder decoder,
                                         const std::stop_token& stop) {
  return std::make_unique<Stream>(address, options, binary, std::move(decoder), stop);
}

}  // namespace tarn::source::postgres
