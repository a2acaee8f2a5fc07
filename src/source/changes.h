#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "source/table_info.h"

namespace tarn::source {

enum class ChangeKind : uint8_t {
  kInsert,    // Takes the next of `rows`.
  kUpdate,    // Takes the next of `rows`, which holds the row's unchanged key.
  kRekey,     // An update that takes the next of `old_keys` too. The key may differ.
  kDelete,    // Takes the next of `old_keys`.
  kTruncate,  // Takes nothing.
};

struct Cell {
  uint32_t row = 0;
  uint32_t column = 0;
};

// Why a table's changes stop making sense.
struct Interruption {
  bool copy_helps = false;  // A fresh copy gets past it. Otherwise the user must act.
  std::string message;
};

// Where the rows from before a change of columns get one column's values.
struct Origin {
  static constexpr int kAdded = -1;

  int column = kAdded;                 // Its index before.
  std::shared_ptr<arrow::Array> fill;  // The one value of an added column. Null for NULL.
};

// A change of columns that leaves every other value as it was.
struct Reshape {
  TableInfoPtr table;
  std::vector<Origin> origins;  // One for each of its columns.
  std::string summary;
};

// A transaction that may have changed rows with no word in the log. Later changes still make sense.
struct Doubt {
  Position commit{};
  std::string message;
};

// How many values had to change, by a description that names the column and the rule.
using AlteredValues = std::map<std::string, int64_t>;

// Some of one table's changes, in the source's order.
struct TableChanges {
  std::string table;
  std::vector<ChangeKind> kinds;
  std::vector<Position> commits;                 // Of each change's transaction. Never descending.
  std::shared_ptr<arrow::RecordBatch> rows;      // Every column.
  std::shared_ptr<arrow::RecordBatch> old_keys;  // The key columns.
  // Cells of `rows`, in order, that hold NULL in place of a value that the update left alone.
  std::vector<Cell> unchanged;
  AlteredValues altered;
  std::optional<Doubt> doubt;                // The last. It may come with no changes.
  std::optional<Reshape> reshape;            // If set, there are no changes. Later ones fit it.
  std::optional<Interruption> interruption;  // If set, there are no changes, now or later.
};

}  // namespace tarn::source
