#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/error.h"
#include "table/table.h"

namespace arrow {
class RecordBatch;
}

namespace tarn::table {

enum class Operation : uint8_t { kInsert, kUpdate, kDelete, kMerge };

// Takes new rows from one thread. Destroying it before Finish() loses them.
class Inserter {
 public:
  virtual ~Inserter() = default;

  // `rows` has the Arrow types of the table's columns. Rows that replace others in a table that
  // HasLineage() have one more column, with the `_row_id` to keep. The batch may be held.
  // Code::kInvalid, naming the column, for NULL in a required field.
  virtual void Write(const std::shared_ptr<arrow::RecordBatch>& rows) = 0;
  virtual void Finish() = 0;
};

// What one statement does to the rows of one table: an update is a delete and an insert. Safe from
// any thread. Destroying it before Finish() leaves the table, and its folder, as they were.
class RowChange {
 public:
  virtual ~RowChange() = default;

  // The table to scan for rows to delete. The change takes note of what is planned on it, to find
  // those files again and to know which other writers it conflicts with.
  virtual std::shared_ptr<const Table> Target() = 0;
  // For a statement that deletes exactly the rows matching `filter`, before it plans a scan.
  // Deletes each file that is proved to hold no other row, and returns how many live rows they
  // held. Target() then leaves those files out.
  virtual int64_t DeleteWholeFiles(const Predicate& filter) = 0;
  // `file` is the path_in_deletes() of a task from Target(). Sets `repeated[i]` to whether this
  // change had deleted `positions[i]` already, be it earlier in the same call.
  virtual void Delete(std::string_view file, std::span<const int64_t> positions,
                      std::span<bool> repeated) = 0;
  virtual std::unique_ptr<Inserter> NewInserter() = 0;

  // After all inserters have finished: writes what remains, and adds the change to its transaction.
  virtual void Finish() = 0;
};

// A change that serves only statements which name no rows to delete.
class InsertOnly : public RowChange {
 public:
  int64_t DeleteWholeFiles(const Predicate& /*filter*/) final { NeverDeletes(); }
  void Delete(std::string_view /*file*/, std::span<const int64_t> /*positions*/,
              std::span<bool> /*repeated*/) final {
    NeverDeletes();
  }

 private:
  [[noreturn]] static void NeverDeletes() {
    CheckFailed("an insert deletes nothing", __FILE__, __LINE__);
  }
};

}  // namespace tarn::table
