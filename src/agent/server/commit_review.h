#pragma once

#include "agent/server/estate.h"
#include "iceberg/table_commit.h"

namespace tarn::agent {

// `asked` as it may be applied to `base`, which is null for a new table. Code::kConflict if it has
// lost a race, and Code::kDenied if it does what a mirror never would, or to another's table.
iceberg::TableCommit Review(Estate& estate, const iceberg::TableCommit& asked,
                            const iceberg::Metadata* base, const storage::Env& env);

}  // namespace tarn::agent
