#pragma once

#include "iceberg/partition.h"
#include "table/data_file.h"
#include "table/predicate.h"

namespace tarn::iceberg {

// True only if the partition values and statistics of `file`, whose spec is `spec`, prove that each
// of its rows matches `filter`.
bool MustMatch(const table::Predicate& filter, const table::Schema& schema,
               const PartitionSpec& spec, const table::DataFile& file);

}  // namespace tarn::iceberg
