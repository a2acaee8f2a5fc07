#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "source/changes.h"
#include "source/mysql/row_builder.h"
#include "source/mysql/table_map.h"

namespace tarn::source::mysql {

// One followed table's changes since they were last taken.
class TableBuffer {
 public:
  // For each of the table's columns.
  struct Placed {
    size_t place = 0;  // In a row of the log.
    Charset* charset = nullptr;
  };
  using Layout = std::vector<Placed>;

  TableBuffer(TableInfoPtr table, Position from, arrow::MemoryPool* pool);

  const Table& table() const { return table_; }
  Position from() const { return from_; }
  bool Wants(Position commit) const { return commit >= from_ && !interrupted_; }

  // Throws Code::kConflict unless the columns are those of the table's shape.
  Layout Match(const std::vector<SentColumn>& sent, Charsets& charsets) const;
  // `before` or `after` is null where the change has none. After an exception it must be
  // interrupted.
  void Add(Position commit, const std::vector<SentColumn>& sent, const Layout& layout,
           const Image* before, const Image* after);
  void Truncate(Position commit);
  void NoteDoubt(Doubt doubt) { changes_.doubt = std::move(doubt); }
  void Interrupt(bool copy_helps, std::string message);

  std::optional<TableChanges> Take();

 private:
  bool KeepsKey(const Layout& layout, const Image& before, const Image& after) const;

  TableInfoPtr info_;
  const Table& table_;
  Position from_;
  TableChanges changes_;
  RowBuilder rows_;
  RowBuilder old_keys_;
  bool interrupted_ = false;
};

}  // namespace tarn::source::mysql
