#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "iceberg/inspect/tables.h"
#include "iceberg/manifest_reader.h"

namespace tarn::iceberg::inspect {

using Batches = table::ComputedTable::Batches;

// `read` starts each scan. The table keeps it, and so what it holds, alive.
inline Result MakeStream(table::Schema schema, std::function<Batches(const table::Schema&)> read) {
  class Stream : public table::ComputedTable {
   public:
    Stream(table::Schema schema, std::function<Batches(const table::Schema&)> read)
        : schema_(std::move(schema)), read_(std::move(read)) {}
    const table::Schema& schema() const override { return schema_; }
    Batches Read(const table::Predicate& /*filter*/) const override { return read_(schema_); }

   private:
    table::Schema schema_;
    std::function<Batches(const table::Schema&)> read_;
  };
  return std::make_shared<Stream>(std::move(schema), std::move(read));
}

// The batches of `open(item)` for each item in turn. An item is opened when it is reached.
template <typename Item, typename Open>
Batches Chain(std::vector<Item> items, Open open) {
  return [items = std::move(items), open = std::move(open), next = size_t{0},
          current = Batches()]() mutable -> std::shared_ptr<arrow::RecordBatch> {
    while (true) {
      if (auto batch = current ? current() : nullptr) return batch;
      current = nullptr;
      if (next == items.size()) return nullptr;
      current = open(items[next++]);
    }
  };
}

// A row for each item, a batch at a time. `schema` must outlive the result.
template <typename Item, typename ToRow>
Batches RowBatches(const table::Schema& schema, std::vector<Item> items, ToRow to_row) {
  return [&schema, items = std::move(items), to_row = std::move(to_row),
          next = size_t{0}]() mutable -> std::shared_ptr<arrow::RecordBatch> {
    constexpr size_t kBatchRows = 256;
    std::vector<table::Row> rows;
    while (next < items.size() && rows.size() < kBatchRows) rows.push_back(to_row(items[next++]));
    return rows.empty() ? nullptr : table::ToBatch(schema, rows);
  };
}

inline ManifestReader ReaderOf(const Table& table) {
  return {table.env().store, table.metadata(), table.options().moved_to};
}

inline std::vector<const Snapshot*> SnapshotsOf(const Table& table, Span span) {
  std::vector<const Snapshot*> snapshots;
  if (span == Span::kAllSnapshots) {
    for (const auto& snapshot : table.metadata().snapshots) snapshots.push_back(snapshot.get());
  } else if (table.snapshot() != nullptr) {
    snapshots.push_back(table.snapshot());
  }
  return snapshots;
}

}  // namespace tarn::iceberg::inspect
