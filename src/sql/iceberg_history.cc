#include "sql/iceberg_history.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/stored_databases.h"
#include "dialect/cursor.h"
#include "sql/rows.h"
#include "sql/transaction.h"

namespace tarn::sql {
namespace {

using table::Predicate;

constexpr table::FieldId kDatabaseColumn{1};
constexpr table::FieldId kTableColumn{2};

void AddSnapshots(const TableName& name, const iceberg::Metadata& metadata, Rows& rows) {
  std::map<iceberg::SnapshotId, int64_t> made_current_ms;
  for (const iceberg::SnapshotLogEntry& entry : metadata.snapshot_log) {
    made_current_ms.try_emplace(entry.snapshot_id, entry.timestamp_ms);
  }
  const std::vector<const iceberg::Snapshot*> line =
      metadata.Ancestors(metadata.current_snapshot());
  const std::set ancestors(line.begin(), line.end());
  for (const auto& snapshot : metadata.snapshots) {
    table::Literal made_current;
    if (const auto found = made_current_ms.find(snapshot->id); found != made_current_ms.end()) {
      made_current = int64_t{FromMillis(found->second).time_since_epoch().count()};
    }
    std::vector<std::string> summary = {"operation", snapshot->operation};
    for (const auto& [key, value] : snapshot->summary) summary.insert(summary.end(), {key, value});
    rows.push_back(
        MakeRow({name.space, name.name, made_current, IdOrNull(snapshot->id),
                 IdOrNull(snapshot->parent_id.value_or(iceberg::SnapshotId{0})),
                 ancestors.contains(snapshot.get()),
                 snapshot->operation.empty() ? "UNKNOWN" : ToUpper(snapshot->operation)}));
    rows.back().push_back(MakeItems(summary));
  }
}

Rows Read(const catalog::Lake& lake, const Predicate& filter) {
  Folders folders(lake);
  Transaction transaction(lake, folders);
  Rows rows;
  std::vector<Object> objects;
  for (const std::string& space : transaction.Namespaces()) {
    for (const Object& object : transaction.List(space)) objects.push_back(object);
  }
  for (const auto& [key, definition] : transaction.definitions()) {
    if (key.kind == catalog::kKnownTableKind) objects.push_back({.name = {key.space, key.name}});
  }
  for (const Object& object : objects) {
    if (object.kind == Object::Kind::kView ||
        !MayMatch(filter,
                  {{kDatabaseColumn, object.name.space}, {kTableColumn, object.name.name}})) {
      continue;
    }
    try {
      AddSnapshots(object.name, *transaction.Open(object, {}).metadata, rows);
    } catch (const Error& error) {
      if (error.code() == Code::kCancelled || error.code() == Code::kConflict) throw;
      log::Warning(Format("{} is not listed: {}", iceberg::ToString(object.name), error.what()));
    }
  }
  return rows;
}

}  // namespace

std::shared_ptr<const table::ComputedTable> IcebergHistory(const catalog::Lake& lake) {
  using enum table::TypeKind;
  const Columns columns = {
      {"database", kString},  {"table", kString},   {"made_current_at", kTimestampTz},
      {"snapshot_id", kLong}, {"parent_id", kLong}, {"is_current_ancestor", kBoolean},
      {"operation", kString}, {"summary", kMap},
  };
  return table::MakeRowsTable(MakeSchema(columns),
                              [&lake](const Predicate& filter) { return Read(lake, filter); });
}

}  // namespace tarn::sql
