#include "engine/bridge/new_rows.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"

namespace tarn::engine {
namespace {

constexpr int64_t kHeldBytes = 8 << 20;
constexpr int64_t kArrayBytes = 512;  // What an array takes beside its values.

}  // namespace

void NewRows::Lane::Add(duckdb::DataChunk& rows, uint64_t order) {
  const bool has_ids = rows.ColumnCount() > all_.schema_.fields.size();
  std::optional<BatchBuilder>& builder = has_ids ? with_ids_ : fresh_;
  if (!builder) {
    table::Schema schema = all_.schema_;
    if (has_ids) schema.fields.push_back(table::LineageSchema().fields.at(0));
    builder.emplace(schema, all_.env_.memory.pool(), std::bind_front(&Lane::Take, this));
  }
  order_ = order;
  builder->Append(rows);
  if (all_.holding_) builder->Flush();  // So that a batch has one order.
}

void NewRows::Lane::Close() {
  if (with_ids_) with_ids_->Flush();
  if (fresh_) fresh_->Flush();
  const std::scoped_lock lock(all_.mutex_);
  if (inserter_) all_.idle_.push_back(std::move(inserter_));
}

void NewRows::Lane::Take(std::shared_ptr<arrow::RecordBatch> batch, int64_t bytes) {
  all_.Write(all_.Hold({order_, std::move(batch)}, bytes), inserter_);
}

NewRows::NewRows(const storage::Env& env, table::RowChange& change)
    : env_(env), change_(change), schema_(change.Target()->schema()) {}

void NewRows::Finish() {
  std::unique_ptr<table::Inserter> inserter;
  Write(std::exchange(held_, {}), inserter);
  if (inserter) idle_.push_back(std::move(inserter));
  ParallelFor(idle_.size(), env_.threads, [&](size_t i) { idle_[i]->Finish(); });
  idle_.clear();
}

std::vector<NewRows::Held> NewRows::Hold(Held held, int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  held_.push_back(std::move(held));
  held_bytes_ += bytes + (kArrayBytes * std::ssize(schema_.fields));
  if (held_bytes_ <= kHeldBytes) return {};
  holding_ = false;
  return std::exchange(held_, {});
}

void NewRows::Write(std::vector<Held> batches, std::unique_ptr<table::Inserter>& inserter) {
  if (batches.empty()) return;
  if (!inserter) {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(change_.NewInserter());
    inserter = std::move(idle_.back());
    idle_.pop_back();
  }
  std::ranges::stable_sort(batches, {}, &Held::order);
  for (Held& held : batches) inserter->Write(std::exchange(held.batch, {}));
}

}  // namespace tarn::engine
