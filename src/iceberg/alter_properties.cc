#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "iceberg/column_path.h"
#include "iceberg/definition_change.h"
#include "iceberg/draft.h"
#include "iceberg/property_rules.h"
#include "iceberg/schema_json.h"
#include "iceberg/schema_rules.h"
#include "storage/location.h"

namespace tarn::iceberg {
namespace {

using table::Field;
using table::MappedField;

constexpr std::string_view kVersionKey = "format-version";

// Engines show these among a table's properties, but a table never stores them.
constexpr std::array<std::string_view, 9> kReserved = {kVersionKey,
                                                       "uuid",
                                                       "snapshot-count",
                                                       "current-snapshot-id",
                                                       "current-snapshot-summary",
                                                       "current-snapshot-timestamp-ms",
                                                       "current-schema",
                                                       "default-partition-spec",
                                                       "default-sort-order"};
// Spark shows or obeys these too.
constexpr std::array<std::string_view, 3> kReservedBySpark = {"sort-order", "identifier-fields",
                                                              "cherry-pick-snapshot-id"};

constexpr std::array<std::string_view, 3> kColumnPrefixes = {
    kColumnMetricsPrefix, "write.parquet.bloom-filter-enabled.column.",
    "write.parquet.stats-enabled.column."};

bool IsReserved(std::string_view key) { return std::ranges::count(kReserved, key) > 0; }

void Set(Draft& draft, const std::string& key, const std::string& value) {
  CheckProperty(key, value, draft.schema);
  draft.properties[key] = value;
}

// Gives each field's name to its id alone. Older names stay, for the files that use them.
bool UpdateMapping(table::NameMapping& mapping, const std::vector<Field>& fields,
                   const table::Schema& before) {
  bool changed = false;
  for (const Field& field : fields) {
    const Field* old = before.Find(field.id);
    auto mapped = std::ranges::find_if(
        mapping, [&](const MappedField& entry) { return entry.id == field.id; });
    if (mapped == mapping.end()) {
      if (old != nullptr) continue;
      mapped = mapping.insert(mapped, {.id = field.id});
    }
    if (old == nullptr || old->name != field.name) {
      for (MappedField& entry : mapping) std::erase(entry.names, field.name);
      mapped->names.push_back(field.name);
      changed = true;
    }
    changed |= UpdateMapping(mapped->children, field.type.children, before);
  }
  return changed;
}

void FollowInMapping(Draft& draft, const table::Schema& before) {
  const auto stored = draft.properties.find(kNameMappingProperty);
  if (stored == draft.properties.end()) return;
  table::NameMapping mapping;
  try {
    mapping = ParseNameMapping(stored->second);
  } catch (const Error& error) {
    throw Error(error.code(), "its property {} is damaged ({}); set or unset it first",
                kNameMappingProperty, error.what());
  }
  if (UpdateMapping(mapping, draft.schema.fields, before)) {
    stored->second = NameMappingToJson(mapping);
  }
}

}  // namespace

void Alter(Draft& draft, const ChangeProperties& change) {
  for (const std::string& key : change.remove) {
    if (IsReserved(key)) throw Error(Code::kInvalid, "the property {} cannot be unset", key);
    draft.properties.erase(key);
  }
  DefineFormatVersion(draft, change.set, false);
  for (const auto& [key, value] : change.set) {
    if (key == kVersionKey) continue;
    if (key == "location") {
      Alter(draft, MoveTable{value});
    } else if (key == "current-snapshot-id") {
      const std::optional<int64_t> id = FindInteger(change.set, key);
      if (!id) throw Error(Code::kInvalid, "'{}' is no snapshot id", value);
      Alter(draft, SetCurrentSnapshot{SnapshotId{*id}});
    } else if (IsReserved(key) || std::ranges::count(kReservedBySpark, key) > 0) {
      throw Error(Code::kInvalid, "the property {} is reserved, and cannot be set", key);
    } else {
      Set(draft, key, value);
    }
  }
}

void Alter(Draft& draft, const MoveTable& move) {
  draft.location = storage::NormalizeLocation(move.location);
}

void DefineFormatVersion(Draft& draft, const Properties& properties, bool new_table) {
  const auto given = properties.find(kVersionKey);
  if (given == properties.end()) return;
  const int64_t version = FindInteger(properties, kVersionKey).value_or(0);
  if (version < 1 || version > kMaxFormatVersion) {
    throw Error(Code::kInvalid, "the property {} cannot be '{}'; give 1, 2 or 3", kVersionKey,
                given->second);
  }
  if (version < draft.format_version && !new_table) {
    throw Error(Code::kInvalid, "format v{} cannot be downgraded to v{}; copy it to a new table",
                draft.format_version, version);
  }
  draft.format_version = static_cast<int32_t>(version);
}

// Reserved ones are passed over, as in Iceberg Java: Spark's SHOW CREATE TABLE prints them.
void DefineProperties(Draft& draft, const Properties& properties) {
  draft.properties["write.parquet.compression-codec"] = "zstd";
  for (const auto& [key, value] : properties) {
    if (!IsReserved(key)) Set(draft, key, value);
  }
}

void FollowColumns(Draft& draft, const table::Schema& before) {
  FollowInMapping(draft, before);
  Properties moved;
  for (const auto& [name, field] : FieldsByFullName(before)) {
    for (const std::string_view prefix : kColumnPrefixes) {
      const auto entry = draft.properties.extract(std::string(prefix) + name);
      if (entry.empty()) continue;
      const ColumnPath path = PathOf(draft.schema, field->id);
      if (!path.empty()) moved[std::string(prefix) + Dotted(path)] = entry.mapped();
    }
  }
  for (auto& [key, value] : moved) draft.properties[key] = std::move(value);
}

}  // namespace tarn::iceberg
