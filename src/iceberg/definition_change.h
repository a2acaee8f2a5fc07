#pragma once

#include <memory>
#include <vector>

#include "iceberg/alteration.h"
#include "iceberg/change.h"

// Each change is worked out against `base`, and conflicts with a later version that has changed
// what it rests on. What cannot be done is Code::kInvalid, kNotFound or kExists, naming the cause.
namespace tarn::iceberg {

// `definition` has a location. If `base` is not null, the table is replaced: it keeps its history,
// and has no current snapshot.
std::unique_ptr<Change> DefineTable(const storage::Env& env, const TableName& table,
                                    const TableDefinition& definition, const Metadata* base);

// All of `alterations`, in order, as one commit. Null if they change nothing.
std::unique_ptr<Change> AlterTable(const storage::Env& env, const TableName& table,
                                   const std::vector<Alteration>& alterations,
                                   const Metadata& base);

// The spec that `terms` give rows of `schema`, in the table `base` or, if that is null, a new one.
// Throws unless the table can have that schema and spec.
PartitionSpec SpecFor(const std::vector<PartitionTerm>& terms, const table::Schema& schema,
                      const Metadata* base, Random& random);

// Code::kNotFound, naming the path, if there is none.
const table::Field& FindColumn(const table::Schema& schema, const ColumnPath& path);
ColumnPath PathOf(const table::Schema& schema, table::FieldId id);  // Empty if there is none.

}  // namespace tarn::iceberg
