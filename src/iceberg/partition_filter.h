#pragma once

#include <map>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "table/predicate.h"

namespace tarn::iceberg {

// A row filter, projected inclusively onto one spec: a partition that holds a matching row always
// passes. Safe from any thread.
class PartitionFilter {
 public:
  // `filter` is on the columns of `schema`.
  PartitionFilter(const table::Predicate& filter, const table::Schema& schema,
                  const Metadata& metadata, const PartitionSpec& spec);

  bool MayMatch(const std::vector<table::Literal>& partition) const;
  bool MayMatch(const ManifestFile& manifest) const;

 private:
  table::Schema schema_;
  table::Predicate projected_;  // On partition field ids.
};

// False only if no row that has `value` for `field` can meet `condition`, which is on that field's
// source column alone.
bool PartitionValueMayMatch(const table::Predicate& condition, const table::Type& source,
                            const PartitionField& field, const table::Literal& value);

// A filter for each spec of a table. Safe from any thread.
class PartitionFilters {
 public:
  PartitionFilters(const table::Predicate& filter, const table::Schema& schema,
                   const Metadata& metadata);

  // Code::kCorrupt if the table has no such spec.
  const PartitionFilter& For(const ManifestFile& manifest) const;

 private:
  std::map<int32_t, PartitionFilter> by_spec_;
};

}  // namespace tarn::iceberg
