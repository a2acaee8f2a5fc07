#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/random.h"
#include "iceberg/alteration.h"
#include "iceberg/metadata.h"

// For definition_change.cc. Errors do not name the table.
namespace tarn::iceberg {

// A table's definition while it is being changed.
struct Draft {
  Draft(const Metadata& from, Random& random);

  const Metadata& base;
  Random& random;
  int32_t format_version;
  std::string location;
  table::Schema schema;
  table::FieldId last_column_id;
  std::vector<PartitionField> partitioning;
  int32_t last_partition_id;
  std::vector<SortField> order;
  Properties properties;
  std::map<std::string, Ref, std::less<>> refs;
  std::optional<SnapshotId> empty_snapshot;  // To be made, for a branch of a table that has none.
};

// alter_columns.cc
void Alter(Draft& draft, const AddColumn& add);
void Alter(Draft& draft, const DropColumn& drop);
void Alter(Draft& draft, const RenameColumn& rename);
void Alter(Draft& draft, const AlterColumn& alter);
void Alter(Draft& draft, const ChangeIdentifiers& change);
// Replaces the schema. A column keeps the id of its namesake in the old one.
void DefineColumns(Draft& draft, const TableDefinition& definition);

// alter_layout.cc
void Alter(Draft& draft, const ChangePartitionField& change);
void Alter(Draft& draft, const SetPartitioning& set);
void Alter(Draft& draft, const SetOrder& set);
void DefinePartitioning(Draft& draft, const std::vector<PartitionTerm>& terms);

// alter_properties.cc
void Alter(Draft& draft, const ChangeProperties& change);
void Alter(Draft& draft, const MoveTable& move);
void DefineFormatVersion(Draft& draft, const Properties& properties, bool new_table);
void DefineProperties(Draft& draft, const Properties& properties);
// Brings the properties that name columns in line with the draft's schema, which was `before`.
void FollowColumns(Draft& draft, const table::Schema& before);

// alter_refs.cc
void Alter(Draft& draft, const PutRef& put);
void Alter(Draft& draft, const DropRef& drop);
void Alter(Draft& draft, const SetCurrentSnapshot& set);

}  // namespace tarn::iceberg
