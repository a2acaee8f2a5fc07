#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "iceberg/metadata.h"
#include "mirror/net_changes.h"
#include "storage/env.h"

namespace tarn::mirror {

inline constexpr int64_t kNoRowId = -1;

// Finds the `_row_id` that an updated row keeps in a table of format v3. That of a row which was
// never updated follows from its position; any other is read from its file.
class RowIds {
 public:
  // `table` is the version whose scan gave the live files, or null.
  RowIds(const storage::Env& env, iceberg::MetadataPtr table);

  // The live files now come from a scan of `table`.
  void Scanned(iceberg::MetadataPtr table) {
    known_below_ = table->next_row_id;
    table_ = std::move(table);
  }
  void Committed(iceberg::MetadataPtr table) { table_ = std::move(table); }

  // For each of `net.deleted`: its id if a survivor stems from it, or else kNoRowId. A row that was
  // added since the last commit has none yet. Empty if no survivor has one.
  std::vector<int64_t> Find(LiveFiles& files, const NetChanges& net);
  // Gives the committed files their first ids. Find() does so itself.
  void LearnFirstIds(LiveFiles& files);

 private:
  storage::Env env_;
  iceberg::MetadataPtr table_;
  int64_t known_below_ = 0;  // The files that were given lower ids know their first.
};

}  // namespace tarn::mirror
