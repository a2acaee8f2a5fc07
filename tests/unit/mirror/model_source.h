#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "source/source.h"
#include "support/batches.h"

namespace tarn::mirror::test {

using source::ChangeKind;
using source::Position;

// A database of two tables, (id, value, body), one with a key and one without. As in PostgreSQL, an
// update moves its row to any page, and does not send a body that it leaves alone.
class ModelSource final : public source::Source {
 public:
  struct Row {
    int id = 0;
    int value = 0;
    int body = 0;
    int page = 0;

    std::string Text() const { return Format("{},{},\"b{}\"", id, value, body); }
  };
  struct Table {
    std::vector<Row> rows;
    int file = 0;  // A truncate makes a new one.
  };
  using State = std::map<std::string, Table>;

  static table::Schema Columns() {
    using tarn::test::Optional;
    return {{Optional(1, "id", "int"), Optional(2, "value", "int"), Optional(3, "body", "string")}};
  }

  // `fault` may throw. It is called from any thread.
  ModelSource(uint64_t seed, std::function<void()> fault)
      : random_(seed), fault_(std::move(fault)) {
    states_[0] = {{"s.keyed", {}}, {"s.keyless", {}}};
    for (int i = 0; i < 30; ++i) Transact();
  }

  void Transact() {
    const std::scoped_lock lock(mutex_);
    State state = states_.rbegin()->second;
    for (int count = 1 + Pick(6); count > 0; --count) {
      const std::string name = Pick(3) == 0 ? "s.keyless" : "s.keyed";
      Change(name, state[name]);
    }
    log_.push_back({.commit = head_});
    states_[++head_] = std::move(state);
  }

  std::multiset<std::string> RowsAt(Position position, const std::string& table) {
    const std::scoped_lock lock(mutex_);
    std::multiset<std::string> rows;
    for (const Row& row : states_.at(static_cast<uint64_t>(position)).at(table).rows) {
      rows.insert(row.Text());
    }
    return rows;
  }

  void LoseLog() { confirmed_ = head_ + 1; }

  std::string FindGap(const source::Bookmark& bookmark) override {
    return Position{confirmed_} > bookmark.position ? "the log was lost" : "";
  }
  source::Bookmark Continue(const source::Bookmark& bookmark) override { return bookmark; }
  source::Bookmark CreateLog() override { return {"log", Position{confirmed_ = head_}}; }
  void DropLog() override { LoseLog(); }
  Position Head() override { return Position{head_}; }
  std::string ToString(Position at) const override { return std::to_string(uint64_t(at)); }
  source::Drift Compare(const std::string&, const source::TableInfo&) override { return {}; }
  bool Publish(const std::vector<source::TableInfoPtr>&) override { return false; }

  source::Description Describe() override {
    fault_();
    source::Description description{.head = Head()};
    for (const bool keyed : {true, false}) {
      auto info = std::make_shared<source::TableInfo>();
      info->schema = "s";
      info->table = keyed ? "keyed" : "keyless";
      info->name = "s." + info->table;
      info->unique_key = keyed;
      info->published = true;
      info->fingerprint = "constant";
      for (const table::Field& field : Columns().fields) {
        info->columns.push_back({field.name, field.type, !keyed || field.name == "id"});
      }
      description.tables.push_back(info);
    }
    return description;
  }

  source::Snapshot OpenSnapshot(const source::SnapshotRequest& request,
                                const std::stop_token&) override {
    const std::scoped_lock lock(mutex_);
    source::Snapshot snapshot{.position = Position{head_}};
    while (snapshot.readers.size() < request.readers) {
      snapshot.readers.push_back(std::make_unique<Reader>(states_.at(head_), fault_));
    }
    return snapshot;
  }

  std::unique_ptr<source::ChangeStream> OpenStream(const source::Bookmark& from,
                                                   const source::StreamOptions&) override {
    return std::make_unique<Stream>(*this, from.position);
  }

 private:
  static constexpr int kPages = 6;

  struct Record {
    uint64_t commit = 0;
    std::string table;  // Empty for the commit itself.
    ChangeKind kind{};
    Row before;
    Row after;
    bool body_unchanged = false;
  };

  class Reader final : public source::SnapshotReader {
   public:
    Reader(State state, std::function<void()> fault)
        : state_(std::move(state)), fault_(std::move(fault)) {}

    std::vector<source::Range> Plan(const source::TableInfo& table, size_t, int64_t) override {
      std::vector<source::Range> ranges;
      for (int page = 0; page < kPages; ++page) {
        ranges.push_back({std::to_string((state_[table.name].file * kPages) + page), 1});
      }
      return ranges;
    }

    source::AlteredValues Read(const source::TableInfo& table, const source::Range& range,
                               const source::RangeSink& sink) override {
      const int spec = std::stoi(range.spec);
      if (spec / kPages != state_[table.name].file) throw Error(Code::kConflict, "truncated");
      for (const Row& row : state_[table.name].rows) {
        if (row.page != spec % kPages) continue;
        fault_();
        sink.on_batch(tarn::test::BatchOf(Columns(), "[[" + row.Text() + "]]"), 1);
      }
      return {};
    }

   private:
    State state_;
    std::function<void()> fault_;
  };

  // Receives one record at a time, so that a session sees every point of a transaction.
  class Stream final : public source::ChangeStream {
   public:
    Stream(ModelSource& source, Position from) : source_(source), position_(from) {
      while (next_ < source.log_.size() && Position{source.log_[next_].commit} < from) ++next_;
    }

    void Follow(const source::TableInfoPtr& table, Position from) override {
      followed_[table->name] = from;
    }
    void Unfollow(const std::string& table) override { followed_.erase(table); }

    source::TableInfoPtr Resolve(const std::string& name, const std::string&,
                                 const source::Description& now) override {
      return source::FindTable(now.tables, name);
    }
    void StopAt(std::optional<Position>) override { FAIL() << "nothing is verified here"; }
    source::Drift Verify(const source::TableInfo&) override { return {}; }

    void Receive(Duration, bool finish) override {
      if (next_ == source_.log_.size() || (finish && !open_)) return;
      const Record& record = source_.log_[next_++];
      open_ = !record.table.empty();
      if (!open_) position_ = Position{record.commit + 1};
      const auto from = followed_.find(record.table);
      if (from != followed_.end() && Position{record.commit} >= from->second) {
        buffered_.push_back(record);
      }
    }

    bool in_transaction() const override { return open_; }
    Position position() const override { return position_; }
    int64_t buffered_bytes() const override { return std::ssize(buffered_) * 100; }
    std::optional<Instant> oldest_buffered() const override {
      return buffered_.empty() ? std::nullopt : std::optional(Instant());
    }
    std::vector<std::string> TakeNotes() override { return {}; }
    void Acknowledge(Position position) override { source_.confirmed_ = uint64_t(position); }
    void Close() override {}

    std::vector<source::TableChanges> Take() override {
      std::vector<source::TableChanges> all;
      for (const auto& [table, from] : followed_) {
        if (std::ranges::count(buffered_, table, &Record::table) > 0) all.push_back(Gather(table));
      }
      buffered_.clear();
      return all;
    }

   private:
    source::TableChanges Gather(const std::string& table) const {
      const bool keyed = table == "s.keyed";
      source::TableChanges changes{.table = table};
      std::vector<std::string> rows;
      std::vector<std::string> keys;
      for (const auto& [commit, name, kind, before, after, body_unchanged] : buffered_) {
        if (name != table) continue;
        changes.kinds.push_back(kind);
        changes.commits.push_back(Position{commit});
        if (kind == ChangeKind::kRekey || kind == ChangeKind::kDelete) {
          keys.push_back(keyed ? std::to_string(before.id) : before.Text());
        }
        if (kind == ChangeKind::kDelete || kind == ChangeKind::kTruncate) continue;
        if (body_unchanged) changes.unchanged.push_back({uint32_t(rows.size()), 2});
        rows.push_back(body_unchanged ? Format("{},{},null", after.id, after.value) : after.Text());
      }
      const auto batch = [](const table::Schema& schema, const std::vector<std::string>& texts) {
        const auto row = [&](int64_t i) { return '[' + texts[i] + ']'; };
        return tarn::test::BatchOf(schema, tarn::test::JsonRows(std::ssize(texts), row));
      };
      changes.rows = batch(Columns(), rows);
      changes.old_keys = batch(keyed ? table::Schema{{Columns().fields[0]}} : Columns(), keys);
      return changes;
    }

    ModelSource& source_;
    Position position_;
    size_t next_ = 0;
    bool open_ = false;
    std::map<std::string, Position> followed_;
    std::vector<Record> buffered_;
  };

  int Pick(size_t count) { return static_cast<int>(random_() % count); }

  void Change(const std::string& name, Table& table) {
    const bool keyed = name == "s.keyed";
    std::vector<Row>& rows = table.rows;
    Record record{.commit = head_, .table = name};
    record.after = {Pick(keyed ? 60 : 3), Pick(keyed ? 100 : 2), Pick(keyed ? 1000 : 2),
                    Pick(kPages)};
    const bool taken = keyed && std::ranges::count(rows, record.after.id, &Row::id) > 0;
    const int choice = Pick(400);
    if (choice == 0) {
      record.kind = ChangeKind::kTruncate;
      table = {.file = table.file + 1};
    } else if (rows.empty() || (choice < 160 && !taken)) {
      record.kind = ChangeKind::kInsert;
      rows.push_back(record.after);
    } else if (const auto row = rows.begin() + Pick(rows.size()); choice >= 340) {
      record.kind = ChangeKind::kDelete;
      record.before = *row;
      rows.erase(row);
    } else {
      if (taken || choice < 300) record.after.id = row->id;
      record.kind = keyed && record.after.id == row->id ? ChangeKind::kUpdate : ChangeKind::kRekey;
      record.body_unchanged = keyed && Pick(3) == 0;
      if (record.body_unchanged) record.after.body = row->body;
      record.before = std::exchange(*row, record.after);
    }
    log_.push_back(record);
  }

  std::mt19937_64 random_;
  std::function<void()> fault_;
  std::mutex mutex_;
  std::map<uint64_t, State> states_;  // By position.
  std::vector<Record> log_;
  uint64_t head_ = 0;
  uint64_t confirmed_ = 0;
};

}  // namespace tarn::mirror::test
