#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <stop_token>
#include <vector>

#include "iceberg/metadata.h"
#include "mirror/index/key_index.h"
#include "mirror/row_writer.h"

// Stored rows, written again for reasons other than a change of their own.
namespace tarn::mirror {

struct Rewrite {
  // For each of the source's columns: the one value that it gets, or null to keep its own.
  std::vector<std::shared_ptr<arrow::Array>> fills;
  bool mark_deleted = false;
};

// Writes all rows of `files` that are not deleted.
std::vector<IndexedFile> RewriteRows(const storage::Env& env, const Layout& layout,
                                     const LiveFiles& files, const Rewrite& rewrite,
                                     const std::stop_token& stop);

// For a copy with soft deletes, whose rows `index` finds: writes the rows of `replaced` whose keys
// the copy lacks, marked as deleted. Where keys cannot tell, only those that were marked already.
std::vector<IndexedFile> KeepDeletedRows(const storage::Env& env, const Layout& layout,
                                         const iceberg::MetadataPtr& replaced,
                                         const KeyIndex& index, const std::stop_token& stop);

}  // namespace tarn::mirror
