#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "iceberg/metadata.h"
#include "table/computed_table.h"
#include "table/data_file.h"

// Short ways to spell the columns and values of metadata tables.
namespace tarn::iceberg::inspect {

inline const table::Type kBoolean{.kind = table::TypeKind::kBoolean};
inline const table::Type kInt{.kind = table::TypeKind::kInt};
inline const table::Type kLong{.kind = table::TypeKind::kLong};
inline const table::Type kInstant{.kind = table::TypeKind::kTimestampTz};
inline const table::Type kString{.kind = table::TypeKind::kString};
inline const table::Type kBinary{.kind = table::TypeKind::kBinary};

table::Field Column(std::string name, table::Type type);
table::Type Struct(std::vector<table::Field> members);
table::Type List(table::Type element);
table::Type Map(table::Type key, table::Type value);
table::Schema Numbered(std::vector<table::Field> columns);  // Gives every field a new id.

table::Value Number(std::optional<int64_t> number);
table::Value Number(std::optional<SnapshotId> id);
table::Value Text(std::optional<std::string> text);
table::Value Time(std::optional<int64_t> timestamp_ms);
table::Value Flag(std::optional<bool> flag);
table::Value Items(std::vector<table::Value> items);

// The column `partition`: the fields of all specs together, less those whose source was dropped.
class PartitionColumn {
 public:
  explicit PartitionColumn(const Metadata& metadata);  // Which must outlive it.

  // A table that never had a partition field has no such column, so these then do nothing.
  void AddColumn(std::vector<table::Field>& columns) const;
  void AddValue(const table::DataFile& file, table::Row& row) const;

  // For each member, the file's value, or nothing if its spec lacks the field.
  std::vector<std::optional<table::Literal>> Key(const table::DataFile& file) const;
  bool empty() const { return members_.empty(); }

 private:
  const Metadata& metadata_;
  std::vector<table::Field> members_;
};

}  // namespace tarn::iceberg::inspect
