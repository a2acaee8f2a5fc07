#include "mirror/rewrites.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "iceberg/table.h"
#include "scan/reader.h"
#include "write/batches.h"

namespace tarn::mirror {
namespace {

constexpr size_t kKeptRowsAtOnce = 4096;

void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
}

// `rows` has the layout's columns, and then row ids if the writer takes them.
void WriteAgain(const storage::Env& env, const Layout& layout, const arrow::RecordBatch& rows,
                const Rewrite& rewrite, RowWriter& writer) {
  const int64_t count = rows.num_rows();
  arrow::ArrayVector columns = rows.columns();
  for (size_t i = 0; i < rewrite.fills.size(); ++i) {
    if (!rewrite.fills[i]) continue;
    columns[i] = Unwrap(arrow::MakeArrayFromScalar(*Unwrap(rewrite.fills[i]->GetScalar(0)), count,
                                                   env.memory.pool()));
  }
  const auto times = [&](size_t column, int64_t otherwise) {
    const arrow::TimestampArray stored(columns[column]->data());
    std::vector<int64_t> values(count);
    for (int64_t i = 0; i < count; ++i) values[i] = stored[i].value_or(otherwise);
    return values;
  };
  const size_t end = layout.schema.fields.size();
  std::vector<int64_t> inserted_at;
  std::vector<int64_t> deleted_at;
  if (layout.has_metadata_columns()) inserted_at = times(layout.source_columns, writer.now());
  if (layout.soft_deletes()) {
    deleted_at = times(end - 1, rewrite.mark_deleted ? writer.now() : kNotDeleted);
  }
  const std::vector<KeyHash> keys =
      HashRowKeys(layout, *arrow::RecordBatch::Make(rows.schema(), count, columns));
  columns.erase(columns.begin() + static_cast<int64_t>(layout.source_columns),
                columns.begin() + static_cast<int64_t>(end));
  writer.Write(std::move(columns), keys, inserted_at, deleted_at);
}

// Those of `keys` that the index has, live or marked.
std::set<KeyHash> FindKnown(const KeyIndex& index, const std::vector<KeyHash>& keys) {
  std::vector<Probe> probes;
  for (const KeyHash& key : keys) probes.insert(probes.end(), {{key, 1}, {Buried(key), 1}});
  std::ranges::sort(probes, {}, &Probe::hash);
  const auto repeats = std::ranges::unique(probes, {}, &Probe::hash);
  probes.erase(repeats.begin(), repeats.end());
  std::set<KeyHash> known;
  for (const Match& match : index.Find(probes)) known.insert(probes[match.probe].hash);
  return known;
}

}  // namespace

std::vector<IndexedFile> RewriteRows(const storage::Env& env, const Layout& layout,
                                     const LiveFiles& files, const Rewrite& rewrite,
                                     const std::stop_token& stop) {
  const bool with_row_ids = layout.format_version >= 3;
  table::Schema projection = layout.schema;
  if (with_row_ids) projection.fields.push_back(*table::LineageSchema().Find(table::kRowIdId));
  RowWriter writer(env, layout, with_row_ids);
  scan::PositionDeletes none(env);
  for (const auto& [path, file] : files) {
    scan::Reader reader(env, file.task, projection, none);
    while (const auto batch = reader.Next()) {
      ThrowIfStopped(stop);
      std::vector<int32_t> live;
      for (int32_t row = 0; row < batch->num_rows(); ++row) {
        if (!file.deleted.contains(reader.positions()[row])) live.push_back(row);
      }
      if (live.empty()) continue;
      WriteAgain(env, layout, *write::TakeRows(*batch, live, env.memory.pool()), rewrite, writer);
    }
  }
  return writer.Finish();
}

std::vector<IndexedFile> KeepDeletedRows(const storage::Env& env, const Layout& layout,
                                         const iceberg::MetadataPtr& replaced,
                                         const KeyIndex& index, const std::stop_token& stop) {
  table::Schema projection{layout.key_fields()};
  const bool by_key = layout.unique_key && std::ranges::all_of(projection.fields, [&](auto& field) {
                        return replaced->schema().Find(field.id) != nullptr;
                      });
  if (!by_key) projection.fields.clear();
  projection.fields.push_back(layout.deleted());

  RowWriter writer(env, layout);
  scan::PositionDeletes deletes(env);
  for (const table::ScanTask& task : iceberg::Table(env, replaced).PlanScan({})) {
    std::vector<int64_t> kept;
    const auto flush = [&] {
      const auto rows = scan::ReadRows(env, task, layout.schema, std::exchange(kept, {}));
      WriteAgain(env, layout, *rows, {.mark_deleted = true}, writer);
    };
    scan::Reader reader(env, task, projection, deletes);
    while (const auto batch = reader.Next()) {
      ThrowIfStopped(stop);
      arrow::ArrayVector columns = batch->columns();
      const arrow::BooleanArray marked(columns.back()->data());
      columns.pop_back();
      const auto keys = by_key ? HashKeys(columns, layout.hash_seed) : std::vector<KeyHash>();
      const std::set<KeyHash> known = FindKnown(index, keys);
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        const bool keep = by_key ? !known.contains(keys[row]) && !known.contains(Buried(keys[row]))
                                 : marked[row].value_or(false);
        if (keep) kept.push_back(reader.positions()[row]);
        if (kept.size() == kKeptRowsAtOnce) flush();
      }
    }
    if (!kept.empty()) flush();
  }
  return writer.Finish();
}

}  // namespace tarn::mirror
