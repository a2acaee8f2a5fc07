#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "mirror/layout.h"
#include "mirror/net_changes.h"
#include "mirror/reshape.h"
#include "mirror/rewrites.h"
#include "mirror/row_ids.h"
#include "mirror/stored_rows.h"
#include "source/changes.h"
#include "storage/env.h"

namespace tarn::mirror {

// Turns one table's changes into data files and position deletes or deletion vectors, which wait
// for a commit. Holding them costs a bit or two for each deleted row, so a transaction may be of
// any size. For one thread at a time. After an exception it is of no more use. Destroying it
// deletes the files that it wrote, unless they were handed over.
class Applier {
 public:
  struct Pending {
    bool truncated = false;  // The files that it started with, or last committed, are all gone.
    std::vector<table::DataFile> files;
    int64_t rows = 0;  // In the table, once these are committed.
  };

  // `stored` is the present content of `table`, or the copy that will become it. `table` may be
  // null. Throws Code::kCorrupt if it is not all a mirror's.
  Applier(const storage::Env& env, Layout layout, iceberg::MetadataPtr table,
          const std::vector<table::ScanTask>& stored, const std::stop_token& stop);
  ~Applier();

  // With nothing pending: moves on to `table`, which has the same rows in the files `stored`. False
  // if their number differs, and it is then of no more use.
  [[nodiscard]] bool Follow(iceberg::MetadataPtr table, std::vector<table::ScanTask> stored,
                            const std::stop_token& stop);

  // Throws Code::kCorrupt if the changes do not fit the stored rows.
  void Apply(const source::TableChanges& changes, const Window& window);
  // Goes on with other columns. If `plan` has fills, every row is written again.
  void Reshape(Layout layout, const ReshapePlan& plan);
  // As KeepDeletedRows(), for a copy that is caught up.
  void KeepDeletedRowsOf(const iceberg::MetadataPtr& replaced);

  int64_t CountBytes() const;  // Of the data files.
  bool has_pending() const { return pending_.truncated || !pending_.files.empty() || has_deletes_; }
  // Writes the delete file. Nothing more may be applied before Committed().
  const Pending& Prepare();
  // A commit that refers to the pending files has happened, or may have.
  void HandOver() { pending_ = {.rows = pending_.rows}; }
  void Committed(iceberg::MetadataPtr table);

 private:
  void Replace(const std::vector<IndexedFile>& files);
  void RewriteAll(const Rewrite& rewrite);
  void ApplyRows(const source::TableChanges& changes, const Window& window);
  void Add(const std::vector<IndexedFile>& files);
  bool is_v3() const { return layout_.format_version >= 3; }

  storage::Env env_;
  Layout layout_;
  std::stop_token stop_;
  std::unique_ptr<StoredRows> stored_;
  RowIds row_ids_;
  Pending pending_;
  bool has_deletes_ = false;
};

}  // namespace tarn::mirror
