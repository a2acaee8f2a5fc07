#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "mirror/net_changes.h"
#include "mirror/row_writer.h"

namespace tarn::mirror {

// Writes the rows that survive some changes, with their unchanged values filled in. Those values
// can be far larger than the changes, so they are fetched and written a slice at a time.
// `row_ids` is from RowIds::Find(). `writer` takes row ids unless it is empty.
void WriteSurvivors(const storage::Env& env, const Layout& layout, const arrow::RecordBatch& rows,
                    std::span<const KeyHash> keys, const NetChanges& net,
                    std::span<const int64_t> row_ids, RowWriter& writer);

}  // namespace tarn::mirror
