#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "source/pending_changes.h"
#include "source/postgres/table_buffer.h"
#include "source/postgres/wire.h"
#include "source/source.h"

namespace tarn::source::postgres {

// Turns pgoutput messages, of protocol version 1, into the followed tables' changes. The
// methods mean what ChangeStream's do.
class PgoutputDecoder {
 public:
  using AncestorLookup = std::function<std::set<Oid>(Oid table)>;

  // What the catalog now shows of a table. Absent if only a fresh
  // copy can get there. With no origins, the mirrored columns are as they were.
  using ShapeLookup = std::function<std::optional<Reshape>(const Relation&)>;

  // `ancestors` is asked about a table that is not followed, since it may be a new partition, and
  // `shape` about one whose columns are not as they were.
  PgoutputDecoder(Position from, arrow::MemoryPool* pool, AncestorLookup ancestors,
                  ShapeLookup shape)
      : pool_(pool), ancestors_(std::move(ancestors)), shape_(std::move(shape)), position_(from) {}

  void Follow(const TableInfoPtr& table, Position from);
  void Unfollow(const std::string& table);
  void Decode(std::string_view message);
  void NoteProgress(Position position);
  Drift Verify(const TableInfo& now);

  bool in_transaction() const { return in_transaction_; }
  Position position() const { return position_; }
  int64_t buffered_bytes() const { return pending_.bytes(); }
  std::optional<Instant> oldest_buffered() const { return pending_.oldest(); }
  std::vector<TableChanges> Take() { return pending_.Take(tables_); }

 private:
  struct LeafState {
    TableBuffer* table = nullptr;  // Null unless it is followed.
    bool ignored = false;          // The log told of it while it was not.
    std::vector<SentColumn> columns;
    std::optional<TableBuffer::Layout> layout;  // Worked out at the first wanted change.
  };

  void DecodeRelation(WireReader& reader);
  TableBuffer* Adopt(Oid leaf);
  void FindLayout(Oid id, LeafState& leaf);
  void DecodeChange(char kind, WireReader& reader);
  void DecodeTruncate(WireReader& reader);
  bool Wants(const LeafState& leaf) const;
  void CountBuffered(size_t bytes);

  arrow::MemoryPool* pool_;
  AncestorLookup ancestors_;
  ShapeLookup shape_;
  std::map<std::string, std::unique_ptr<TableBuffer>> tables_;
  std::unordered_map<Oid, LeafState> leaves_;
  Position position_;
  bool in_transaction_ = false;
  Position commit_{};
  Instant commit_time_;
  PendingChanges pending_;
  Tuple before_;
  Tuple after_;
};

}  // namespace tarn::source::postgres
