#include "mirror/survivors.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <map>

#include "base/arrow_status.h"
#include "mirror/row_ids.h"
#include "scan/reader.h"

namespace tarn::mirror {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using Rows = std::span<const uint32_t>;

constexpr size_t kPlainSliceRows = 16 << 10;
constexpr size_t kFirstFetchRows = 16;

class SurvivorWriter {
 public:
  SurvivorWriter(const storage::Env& env, const Layout& layout, const arrow::RecordBatch& rows,
                 std::span<const KeyHash> keys, const NetChanges& net,
                 std::span<const int64_t> row_ids, RowWriter& writer)
      : env_(env),
        layout_(layout),
        rows_(rows),
        keys_(keys),
        net_(net),
        row_ids_(row_ids),
        writer_(writer) {}

  void WriteAll() {
    std::vector<uint32_t> plain;
    std::map<std::string_view, std::vector<uint32_t>> by_file;
    for (const uint32_t row : net_.survivors) {
      const auto fills = FillsOf(row);
      const bool stored =
          std::ranges::find(fills, NetChanges::kNone, &NetChanges::Fill::source_row) != fills.end();
      (stored ? by_file[OriginOf(row).file->task.file.path] : plain).push_back(row);
    }
    for (Rows rest = plain; !rest.empty();) {
      const Rows slice = TakeFront(rest, kPlainSliceRows);
      WriteSlice(slice, {});
    }
    for (auto& [path, rows] : by_file) {
      std::ranges::sort(rows, {}, [&](uint32_t row) { return OriginOf(row).position; });
      for (Rows rest = rows; !rest.empty();) {
        const Rows slice = TakeFront(rest, fetch_rows_);
        WriteSlice(slice, Fetch(slice));
      }
    }
  }

 private:
  static Rows TakeFront(Rows& rows, size_t count) {
    const Rows front = rows.first(std::min(count, rows.size()));
    rows = rows.subspan(front.size());
    return front;
  }

  std::span<const NetChanges::Fill> FillsOf(uint32_t row) const {
    return std::ranges::equal_range(net_.fills, row, {}, &NetChanges::Fill::row);
  }

  const StoredRow& OriginOf(uint32_t row) const { return net_.deleted[net_.origins[row]]; }

  NetChanges::Mark MarkOf(uint32_t row) const {
    return net_.marks.empty() ? NetChanges::Mark::kLive : net_.marks[row];
  }

  ArrayPtr Take(const arrow::Array& values, Rows indices) const {
    arrow::compute::ExecContext context(env_.memory.pool());
    const arrow::UInt32Array wrapped(std::ssize(indices),
                                     arrow::Buffer::Wrap(indices.data(), indices.size()));
    return Unwrap(
        arrow::compute::Take(values, wrapped, arrow::compute::TakeOptions::Defaults(), &context));
  }

  // The stored values that the slice needs, by column: one for each of its rows, all from one file.
  std::map<uint32_t, ArrayPtr> Fetch(Rows slice) {
    std::map<uint32_t, ArrayPtr> stored;
    std::vector<int64_t> positions;
    std::vector<uint32_t> places;  // A row that is left behind shares its origin.
    for (const uint32_t row : slice) {
      const int64_t position = OriginOf(row).position;
      if (positions.empty() || positions.back() != position) positions.push_back(position);
      places.push_back(positions.size() - 1);
      for (const NetChanges::Fill& fill : FillsOf(row)) {
        if (fill.source_row == NetChanges::kNone) stored[fill.column] = nullptr;
      }
    }
    table::Schema projection;
    for (const auto& [column, values] : stored) {
      projection.fields.push_back(layout_.schema.fields[column]);
    }
    const auto batch = scan::ReadRows(env_, OriginOf(slice[0]).file->task, projection, positions);
    int next = 0;
    for (auto& [column, values] : stored) {
      values = batch->column(next++);
      if (positions.size() < places.size()) values = Take(*values, places);
    }

    const size_t row_bytes = (arrow::util::TotalBufferSize(*batch) / slice.size()) + 1;
    fetch_rows_ = std::clamp<size_t>(layout_.limits.chunk_bytes / 4 / row_bytes, 1,
                                     std::max(slice.size() * 8, fetch_rows_));
    return stored;
  }

  ArrayPtr Column(uint32_t column, Rows slice, const ArrayPtr& stored) const {
    const ArrayPtr sent = rows_.column(static_cast<int>(column));
    if (net_.fills.empty()) return Take(*sent, slice);
    std::vector<uint32_t> from_sent(slice.begin(), slice.end());
    std::vector<uint32_t> from_both(slice.size());  // Those of `from_sent`, then the stored ones.
    for (uint32_t i = 0; i < slice.size(); ++i) {
      from_both[i] = i;
      const auto fills = FillsOf(slice[i]);
      const auto fill = std::ranges::find(fills, column, &NetChanges::Fill::column);
      if (fill == fills.end()) continue;
      if (fill->source_row == NetChanges::kNone) {
        from_both[i] += slice.size();
      } else {
        from_sent[i] = fill->source_row;
      }
    }
    ArrayPtr values = Take(*sent, from_sent);
    if (!stored) return values;
    return Take(*Unwrap(arrow::Concatenate({values, stored}, env_.memory.pool())), from_both);
  }

  // A NULL gives the row a new id.
  ArrayPtr RowIdsOf(Rows slice) const {
    arrow::Int64Builder ids(env_.memory.pool());
    for (const uint32_t row : slice) {
      const int32_t origin = net_.origins[row];
      const bool fresh =
          origin == NetChanges::kNone || MarkOf(row) == NetChanges::Mark::kLeftBehind;
      const int64_t id = fresh ? kNoRowId : row_ids_[origin];
      Check(id == kNoRowId ? ids.AppendNull() : ids.Append(id));
    }
    return Unwrap(ids.Finish());
  }

  void WriteSlice(Rows slice, std::map<uint32_t, ArrayPtr> stored) {
    arrow::ArrayVector columns;
    for (uint32_t column = 0; column < layout_.source_columns; ++column) {
      columns.push_back(Column(column, slice, stored[column]));
    }
    if (!row_ids_.empty()) columns.push_back(RowIdsOf(slice));
    std::vector<KeyHash> keys;
    std::vector<int64_t> inserted_at;
    std::vector<int64_t> deleted_at;
    keys.reserve(slice.size());
    inserted_at.reserve(slice.size());
    for (const uint32_t row : slice) {
      keys.push_back(keys_[row]);
      const bool updated = net_.origins[row] != NetChanges::kNone;
      inserted_at.push_back(updated ? OriginOf(row).inserted_at : writer_.now());
      if (net_.marks.empty()) continue;
      deleted_at.push_back(MarkOf(row) == NetChanges::Mark::kLive ? kNotDeleted : writer_.now());
    }
    writer_.Write(std::move(columns), keys, inserted_at, deleted_at);
  }

  const storage::Env& env_;
  const Layout& layout_;
  const arrow::RecordBatch& rows_;
  std::span<const KeyHash> keys_;
  const NetChanges& net_;
  std::span<const int64_t> row_ids_;
  RowWriter& writer_;
  size_t fetch_rows_ = kFirstFetchRows;
};

}  // namespace

void WriteSurvivors(const storage::Env& env, const Layout& layout, const arrow::RecordBatch& rows,
                    std::span<const KeyHash> keys, const NetChanges& net,
                    std::span<const int64_t> row_ids, RowWriter& writer) {
  if (net.stored_keys.empty()) {
    return SurvivorWriter(env, layout, rows, keys, net, row_ids, writer).WriteAll();
  }
  std::vector<KeyHash> all_keys(keys.begin(), keys.end());
  all_keys.insert(all_keys.end(), net.stored_keys.begin(), net.stored_keys.end());
  arrow::ArrayVector columns;
  for (const ArrayPtr& sent : rows.columns()) {
    const ArrayPtr blanks = Unwrap(
        arrow::MakeArrayOfNull(sent->type(), std::ssize(net.stored_keys), env.memory.pool()));
    columns.push_back(Unwrap(arrow::Concatenate({sent, blanks}, env.memory.pool())));
  }
  const auto all = arrow::RecordBatch::Make(rows.schema(), std::ssize(all_keys), columns);
  SurvivorWriter(env, layout, *all, all_keys, net, row_ids, writer).WriteAll();
}

}  // namespace tarn::mirror
