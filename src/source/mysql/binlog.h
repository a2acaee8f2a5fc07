#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "source/mysql/events.h"
#include "source/mysql/followed_tables.h"
#include "source/mysql/place.h"

namespace tarn::source::mysql {

// Reads the events of the binary log in order: keeps its place, passes over what is done with, and
// holds an XA transaction's rows until its outcome. It does no I/O. A transaction's position is
// where it starts.
class BinlogDecoder {
 public:
  BinlogDecoder(const Surroundings& around, Position from, Place place)
      : tables_(around), position_(from), place_(std::move(place)), cursor_(place_.point) {}

  FollowedTables& tables() { return tables_; }
  const FollowedTables& tables() const { return tables_; }
  bool in_transaction() const { return transaction_.has_value(); }
  Position position() const { return position_; }
  Place place() const;  // Only between transactions.

  // False if the event lies at or beyond `limit`, and is left for later.
  bool Decode(std::string_view bytes, std::optional<Position> limit);
  // Goes on with a compressed transaction, by one event. False if there is none, and only then may
  // Decode() be called.
  bool Unpack();

 private:
  // The changes of an XA transaction.
  struct Held {
    FilePoint start;
    std::optional<Gtid> gtid;
    std::set<Name> tables;
    std::vector<std::string> events;
    size_t bytes = 0;
    bool unusable = false;       // The events were too many, or some were rolled back.
    bool has_statement = false;  // One that may have changed rows.
  };

  struct Transaction {
    FilePoint start;
    std::optional<Gtid> gtid;
    bool known = false;     // By its GTID.
    bool replayed = false;  // By that, or by its position.
    bool begun = false;     // It has more than one statement.
    std::optional<std::string> xid;
    Held held;
  };

  void Begin(const Event& event);
  void Handle(const Event& event, std::string_view bytes);
  void HandleQuery(const Query& query);
  void Hold(const Event& event, std::string_view bytes);
  void Prepare(bool one_phase);
  void Decide(const std::string& xid, bool commits);
  void Release(const Held& held, bool commits);
  void End();
  void Rest();

  FollowedTables tables_;
  Position position_;
  Place place_;
  FilePoint cursor_;  // After the last event.
  std::optional<Transaction> transaction_;
  std::unique_ptr<Payload> payload_;
  std::map<std::string, Held> prepared_;
  size_t held_bytes_ = 0;
};

}  // namespace tarn::source::mysql
