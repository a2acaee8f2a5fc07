#include "mirror/row_ids.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "iceberg/manifest_reader.h"
#include "scan/lineage.h"
#include "scan/reader.h"

namespace tarn::mirror {
namespace {

// Files are read side by side up to this size, and in turn past it, which bounds memory.
constexpr int64_t kSmallFileBytes = 1 << 20;

// Some rows of one file, as indices of NetChanges::deleted.
struct Lookup {
  LiveFile* file;
  std::vector<int32_t> rows;
};

void LookUp(const storage::Env& env, const NetChanges& net, Lookup& lookup,
            std::vector<int64_t>& ids) {
  LiveFile& file = *lookup.file;
  if (!file.stores_row_ids) file.stores_row_ids = scan::StoresRowIds(env, file.task.file);
  if (!*file.stores_row_ids) {
    const std::optional<int64_t> first = file.task.file.first_row_id;
    for (const int32_t row : lookup.rows) {
      ids[row] = first ? *first + net.deleted[row].position : kNoRowId;
    }
    return;
  }
  std::ranges::sort(lookup.rows, {}, [&](int32_t row) { return net.deleted[row].position; });
  std::vector<int64_t> positions;
  positions.reserve(lookup.rows.size());
  for (const int32_t row : lookup.rows) positions.push_back(net.deleted[row].position);
  const table::Schema id_only{{*table::LineageSchema().Find(table::kRowIdId)}};
  const arrow::Int64Array found(scan::ReadRows(env, file.task, id_only, positions)->column_data(0));
  for (int64_t i = 0; i < found.length(); ++i) ids[lookup.rows[i]] = found[i].value_or(kNoRowId);
}

}  // namespace

RowIds::RowIds(const storage::Env& env, iceberg::MetadataPtr table)
    : env_(env), table_(std::move(table)), known_below_(table_ ? table_->next_row_id : 0) {}

std::vector<int64_t> RowIds::Find(LiveFiles& files, const NetChanges& net) {
  std::map<LiveFile*, std::vector<int32_t>> by_file;
  for (const uint32_t row : net.survivors) {
    const int32_t origin = net.origins[row];
    // A row that is left behind gets a new id. Its origin is that of the row that moved on.
    if (!net.marks.empty() && net.marks[row] == NetChanges::Mark::kLeftBehind) continue;
    if (origin != NetChanges::kNone) by_file[net.deleted[origin].file].push_back(origin);
  }
  if (by_file.empty()) return {};
  LearnFirstIds(files);

  std::vector<Lookup> small;
  std::vector<Lookup> large;
  for (auto& [file, rows] : by_file) {
    (file->task.file.size_bytes <= kSmallFileBytes ? small : large)
        .push_back({file, std::move(rows)});
  }
  std::vector<int64_t> ids(net.deleted.size(), kNoRowId);
  ParallelFor(small.size(), kIoThreads, [&](size_t i) { LookUp(env_, net, small[i], ids); });
  for (Lookup& lookup : large) LookUp(env_, net, lookup, ids);
  if (std::ranges::max(ids) == kNoRowId) ids.clear();
  return ids;
}

// A commit numbers its own files, and after an upgrade all others too.
void RowIds::LearnFirstIds(LiveFiles& files) {
  if (!table_ || table_->next_row_id == known_below_) return;
  const iceberg::ManifestReader reader(env_.store, *table_);
  std::vector<iceberg::ManifestFile> manifests = reader.LiveManifests(table_->current_snapshot());
  std::erase_if(manifests, [this](const iceberg::ManifestFile& manifest) {
    return manifest.deletes || manifest.first_row_id.value_or(kNoRowId) < known_below_;
  });
  reader.ReadLive(manifests, [&](const iceberg::ManifestEntry& entry) {
    const auto found = files.find(entry.file.path);
    if (found != files.end()) found->second.task.file.first_row_id = entry.file.first_row_id;
  });
  known_below_ = table_->next_row_id;
}

}  // namespace tarn::mirror
