#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/bridge/batch_builder.h"
#include "storage/env.h"
#include "table/row_change.h"

namespace tarn::engine {

// Takes the rows that a statement adds, from all of its threads. The first few megabytes are held
// back. If no more come, they go to one inserter, in order, and so into as few files as can be.
class NewRows {
 public:
  // One thread's way in.
  class Lane {
   public:
    explicit Lane(NewRows& all) : all_(all) {}

    // `rows` has the table's columns, and may have `_row_id` after them. Rows of a lower `order`
    // come first.
    void Add(duckdb::DataChunk& rows, uint64_t order);
    void Close();

   private:
    void Take(std::shared_ptr<arrow::RecordBatch> batch, int64_t bytes);

    NewRows& all_;
    std::optional<BatchBuilder> fresh_;
    std::optional<BatchBuilder> with_ids_;
    uint64_t order_ = 0;
    std::unique_ptr<table::Inserter> inserter_;
  };

  NewRows(const storage::Env& env, table::RowChange& change);

  void Finish();  // After every lane is closed.

 private:
  struct Held {
    uint64_t order;
    std::shared_ptr<arrow::RecordBatch> batch;
  };

  // Gives the batches to write now: none, all that were held, or just this one.
  std::vector<Held> Hold(Held held, int64_t bytes);
  void Write(std::vector<Held> batches, std::unique_ptr<table::Inserter>& inserter);

  const storage::Env& env_;
  table::RowChange& change_;
  table::Schema schema_;
  std::atomic<bool> holding_ = true;
  std::mutex mutex_;
  std::vector<Held> held_;
  int64_t held_bytes_ = 0;
  std::vector<std::unique_ptr<table::Inserter>> idle_;  // From closed lanes, for later ones.
};

}  // namespace tarn::engine
