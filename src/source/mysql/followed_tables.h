#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "source/mysql/cascades.h"
#include "source/mysql/events.h"
#include "source/mysql/table_buffer.h"
#include "source/pending_changes.h"
#include "source/source.h"

namespace tarn::source::mysql {

// What the log's readers need of the server. It must outlive them.
struct Surroundings {
  arrow::MemoryPool* pool;
  Charsets& charsets;
  const TypeOptions& options;
  const Cascades& cascades;
  // Called for each statement that may change the catalog, before the rows that follow it.
  std::function<void(const Statement&)> on_definition;
  bool folds_names = false;
  bool logs_cascades = false;      // By default. Each event says whether it does.
  Position cascades_known_from{};  // A foreign key that was dropped before this is not among them.
};

// Turns the rows and statements of committed transactions into the followed tables' changes. The
// methods mean what ChangeStream's do.
class FollowedTables {
 public:
  explicit FollowedTables(const Surroundings& around) : around_(around) {}

  void Follow(const TableInfoPtr& table, Position from);
  void Unfollow(const std::string& table);

  void Begin(Position commit, Instant time);
  void ApplyRows(const Event& event);  // A table map, or rows.
  void ApplyStatement(const Query& query);
  // Some of the transaction's rows were taken back.
  void RollBack();
  void Interrupt(const std::set<Name>& tables, const std::string& why);
  void InterruptAll(const std::string& why);

  int64_t buffered_bytes() const { return pending_.bytes(); }
  std::optional<Instant> oldest_buffered() const { return pending_.oldest(); }
  std::vector<TableChanges> Take() { return pending_.Take(tables_); }

 private:
  struct Mapped {
    std::string body;
    Name name;
    std::vector<SentColumn> columns;  // These two are worked out at the first wanted row.
    std::optional<TableBuffer::Layout> layout;
  };

  TableBuffer* Wanting(const Name& name) const;
  void MapTable(ByteReader in);
  void ReadRows(const Event& event, ByteReader in, Mapped& mapped, TableBuffer* table,
                std::vector<const Cascade*>& cascades);
  void ApplyEffect(const Effect& effect, SqlMode mode);
  void Reshape(TableBuffer& table, const Effect& effect, SqlMode mode);
  void DoubtUnknownCascades(const Effect& effect);
  void Doubt(const Cascade& cascade);
  void DoubtChildren(const Name& parent);
  void Interrupt(TableBuffer& table, const std::string& why);
  void CountBuffered(size_t bytes);

  const Surroundings& around_;
  std::map<std::string, std::unique_ptr<TableBuffer>> tables_;
  std::map<Name, TableBuffer*> by_log_name_;
  std::unordered_map<uint64_t, Mapped> maps_;
  Position commit_{};
  Instant commit_time_;
  std::set<Name> written_;  // By this transaction.
  PendingChanges pending_;
  Image before_;
  Image after_;
};

}  // namespace tarn::source::mysql
