#include "source/mysql/stream.h"

#include <map>
#include <utility>

#include "source/mysql/binlog.h"

namespace tarn::source::mysql {
namespace {

constexpr int kUnpackedAtOnce = 64;

class Stream final : public ChangeStream {
 public:
  Stream(Replica replica, const Surroundings& around, const Patterns& patterns,
         const Bookmark& from)
      : around_(around),
        patterns_(patterns),
        decoder_(around, from.position, Place::Parse(from.details)),
        feed_(std::make_unique<Feed>(std::move(replica), decoder_.place())) {}

  void Follow(const TableInfoPtr& table, Position from) override {
    TARN_CHECK(!decoder_.in_transaction());
    decoder_.tables().Follow(table, from);
  }
  void Unfollow(const std::string& table) override { decoder_.tables().Unfollow(table); }

  // The catalog is ahead of the stream. Where they differ, the log gets its chance to explain that.
  TableInfoPtr Resolve(const std::string& name, const std::string& fingerprint,
                       const Description& now) override {
    TableInfoPtr listed = FindTable(now.tables, name);
    if (listed && listed->fingerprint == fingerprint) {
      awaited_.erase(name);
      return listed;
    }
    const Name own = SplitName(name);
    Shape shape = ShapeOf(fingerprint);
    const Name logged = shape.name;
    if (!patterns_.Match(own.schema, own.table)) return nullptr;
    if (logged != own && !listed &&
        FindTable(now.tables, QualifiedName(logged.schema, logged.table))) {
      return MakeTable(logged, std::move(shape), around_.options);
    }
    auto& [awaited_for, head] = awaited_[name];
    if (std::exchange(awaited_for, fingerprint) != fingerprint) head = now.head;
    if (position() < head) return MakeTable(own, std::move(shape), around_.options);
    awaited_.erase(name);
    return listed;
  }

  Drift Verify(const TableInfo& /*now*/) override { return {}; }
  void StopAt(std::optional<Position> limit) override { limit_ = limit; }

  void Receive(Duration wait, bool finish) override {
    const auto finished = [&] { return finish && !decoder_.in_transaction(); };
    for (bool fetched = false; !finished();) {
      for (int count = 0; decoder_.Unpack(); ++count) {
        if (count == kUnpackedAtOnce) return;
      }
      if (finished()) return;
      if (unread_.empty()) {
        if (std::exchange(fetched, true)) return;
        block_ = feed_->Next(wait);
        unread_ = ByteReader(block_);
        continue;
      }
      ByteReader rest = unread_;
      if (!decoder_.Decode(rest.Bytes(rest.Read<uint32_t>()), limit_)) return;
      unread_ = rest;
      fetched = true;
    }
  }

  bool in_transaction() const override { return decoder_.in_transaction(); }
  Position position() const override { return decoder_.position(); }
  std::string details() const override { return decoder_.place().Encode(); }
  int64_t buffered_bytes() const override { return decoder_.tables().buffered_bytes(); }
  std::optional<Instant> oldest_buffered() const override {
    return decoder_.tables().oldest_buffered();
  }
  std::vector<TableChanges> Take() override { return decoder_.tables().Take(); }
  std::vector<std::string> TakeNotes() override { return {}; }

  // The server keeps its log for a time, whoever needs it.
  void Acknowledge(Position /*position*/) override {}
  void Close() override { feed_.reset(); }

 private:
  static Name SplitName(const std::string& name) {
    auto [schema, table] = source::SplitName(name);
    return {std::move(schema), std::move(table)};
  }

  const Surroundings& around_;
  const Patterns& patterns_;
  BinlogDecoder decoder_;
  std::unique_ptr<Feed> feed_;
  std::string block_;
  ByteReader unread_{""};
  std::optional<Position> limit_;
  // By table: a fingerprint that the catalog does not show, and the head at which that was found.
  std::map<std::string, std::pair<std::string, Position>> awaited_;
};

}  // namespace

std::unique_ptr<ChangeStream> OpenStream(Replica replica, const Surroundings& around,
                                         const Patterns& patterns, const Bookmark& from) {
  return std::make_unique<Stream>(std::move(replica), around, patterns, from);
}

}  // namespace tarn::source::mysql
