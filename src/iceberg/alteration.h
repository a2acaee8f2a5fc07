#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "iceberg/snapshot.h"
#include "iceberg/transform.h"
#include "table/schema.h"

// Changes to a table's definition, by name, as users ask for them. Field ids in them are ignored.
namespace tarn::iceberg {

// From the top level down. A list's child is `element`, and a map's are `key` and `value`.
// Each part is matched exactly, or else by the only name that differs in case alone.
using ColumnPath = std::vector<std::string>;

struct Term {
  ColumnPath column;
  Transform transform;
};
struct PartitionTerm {
  Term term;
  std::string name;  // If empty, the one that Iceberg Java would give.
};
struct SortTerm {
  Term term;
  bool descending = false;
  bool nulls_first = true;
};

struct TableDefinition {
  std::vector<table::Field> columns;
  std::vector<std::string> identifier_columns;
  std::vector<PartitionTerm> partitioning;
  std::vector<SortTerm> order;
  Properties properties;  // `format-version` among them sets that, and is not stored.
  std::string location;
};

struct ColumnPlace {
  std::optional<std::string> after;  // A sibling. Absent: first.
};
struct AddColumn {
  ColumnPath parent;
  table::Field field;
  std::optional<ColumnPlace> place;  // Absent: last.
  bool if_not_exists = false;
};
struct DropColumn {
  ColumnPath column;
  bool if_exists = false;
};
struct RenameColumn {
  ColumnPath column;
  std::string name;
};
// What is absent stays as it is.
struct AlterColumn {
  ColumnPath column;
  std::optional<table::Type> type;
  std::optional<bool> required;
  std::optional<std::string> doc;
  std::optional<table::Literal> write_default;  // NULL drops it.
  std::optional<ColumnPlace> place;
};
struct ChangeIdentifiers {
  std::vector<ColumnPath> columns;
  bool drop = false;  // Else they become the identifier fields.
};

// Adds, drops or replaces a field. An identity term to drop may also be a field's name.
struct ChangePartitionField {
  std::optional<Term> drop;
  std::optional<PartitionTerm> add;
};
struct SetPartitioning {
  std::vector<PartitionTerm> terms;
};
struct SetOrder {
  std::vector<SortTerm> terms;
};

struct ChangeProperties {
  Properties set;  // `format-version` among them upgrades the table.
  std::vector<std::string> remove;
};
struct MoveTable {
  std::string location;  // For new files.
};

struct PutRef {
  std::string name;
  bool tag = false;
  std::optional<SnapshotId> snapshot_id;  // Absent: the current one.
  bool may_create = true;
  bool may_replace = false;
  bool if_not_exists = false;
  std::optional<int64_t> max_ref_age_ms;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int32_t> min_snapshots_to_keep;
};
struct DropRef {
  std::string name;
  bool tag = false;
  bool if_exists = false;
};
struct SetCurrentSnapshot {
  SnapshotId snapshot_id{};
  bool ancestor_only = false;  // As for a rollback.
};

using Alteration = std::variant<AddColumn, DropColumn, RenameColumn, AlterColumn, ChangeIdentifiers,
                                ChangePartitionField, SetPartitioning, SetOrder, ChangeProperties,
                                MoveTable, PutRef, DropRef, SetCurrentSnapshot>;

}  // namespace tarn::iceberg
