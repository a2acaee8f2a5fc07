#include "mirror/applier.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "mirror/row_writer.h"
#include "mirror/survivors.h"
#include "write/delete_writer.h"
#include "write/vector_writer.h"

namespace tarn::mirror {

Applier::Applier(const storage::Env& env, Layout layout, iceberg::MetadataPtr table,
                 const std::vector<table::ScanTask>& stored, const std::stop_token& stop)
    : env_(env),
      layout_(std::move(layout)),
      stored_(std::make_unique<StoredRows>(env_, layout_, stored, stop)),
      row_ids_(env, std::move(table)),
      pending_{.rows = stored_->CountRows()} {}

Applier::~Applier() { DiscardFiles(env_.store, pending_.files); }

void Applier::Truncate() {
  stored_.reset();
  stored_ = std::make_unique<StoredRows>(env_, layout_, std::vector<table::ScanTask>(),
                                         std::stop_token());
  DiscardFiles(env_.store, std::exchange(pending_, {.truncated = true}).files);
  has_deletes_ = false;
}

bool Applier::Follow(iceberg::MetadataPtr table, std::vector<table::ScanTask> stored,
                     const std::stop_token& stop) {
  TARN_CHECK(!has_pending());
  stored_->Follow(env_, layout_, std::move(stored), stop);
  layout_.format_version = table->format_version;
  row_ids_.Scanned(std::move(table));
  return stored_->CountRows() == pending_.rows;
}

void Applier::Apply(const source::TableChanges& changes, const Window& window) {
  if (Truncates(changes, window)) Truncate();
  const std::vector<KeyHash> row_keys = HashRowKeys(layout_, *changes.rows);
  const NetChanges net =
      Resolve({changes, row_keys, HashKeys(changes.old_keys->columns(), layout_.hash_seed),
               layout_.unique_key},
              window, [&](std::span<const Probe> probes) { return stored_->index().Find(probes); });

  const std::vector<int64_t> ids =
      is_v3() ? row_ids_.Find(stored_->files(), net) : std::vector<int64_t>();
  RowWriter writer(env_, layout_, /*with_row_ids=*/!ids.empty());
  WriteSurvivors(env_, layout_, *changes.rows, row_keys, net, ids, writer);
  for (const IndexedFile& written : writer.Finish()) {
    pending_.files.push_back(written.file);
    stored_->Add(written);
  }

  std::map<LiveFile*, std::vector<uint32_t>> deleted;
  for (const StoredRow& row : net.deleted) deleted[row.file].push_back(row.position);
  for (auto& [file, positions] : deleted) {
    std::ranges::sort(positions);
    const roaring::Roaring added(positions.size(), positions.data());
    file->deleted |= added;
    file->uncommitted |= added;
  }
  has_deletes_ |= !deleted.empty();
  pending_.rows += std::ssize(net.survivors) - std::ssize(net.deleted);
  stored_->index().Maintain();
}

const Applier::Pending& Applier::Prepare() {
  if (!std::exchange(has_deletes_, false)) return pending_;
  std::map<std::string, roaring::Roaring64Map> rows;
  for (const auto& [path, file] : stored_->files()) {
    // A vector takes the place of all that was deleted from its file before, in whatever form.
    if (!file.uncommitted.isEmpty()) rows.emplace(path, is_v3() ? file.deleted : file.uncommitted);
  }
  if (is_v3()) {
    std::ranges::move(write::WriteDeletionVectors(env_, layout_.data_folder, rows),
                      std::back_inserter(pending_.files));
  } else {
    pending_.files.push_back(write::WritePositionDeletes(env_, layout_.data_folder, rows));
  }
  return pending_;
}

void Applier::Committed(iceberg::MetadataPtr table) {
  HandOver();
  layout_.format_version = table->format_version;  // Anyone may have upgraded it.
  row_ids_.Committed(std::move(table));
  for (auto& [path, file] : stored_->files()) {
    if (!file.uncommitted.isEmpty()) file.uncommitted = {};
  }
}

}  // namespace tarn::mirror
