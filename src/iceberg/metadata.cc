#include "iceberg/metadata.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <ranges>
#include <unordered_map>

#include "base/error.h"
#include "iceberg/paths.h"

namespace tarn::iceberg {

std::optional<int64_t> FindInteger(const Properties& properties, std::string_view key) {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  const std::string_view text = found->second;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string FormatMillis(int64_t timestamp_ms) {
  return Format("{:%F %T} UTC", std::chrono::sys_time(std::chrono::milliseconds(timestamp_ms)));
}

const SchemaVersion& Metadata::SchemaById(int32_t id) const {
  const auto found = std::ranges::find(schemas, id, &SchemaVersion::id);
  if (found == schemas.end()) throw Error(Code::kCorrupt, "{} has no schema {}", location, id);
  return *found;
}

const PartitionSpec& Metadata::SpecById(int32_t id) const {
  const auto found = std::ranges::find(specs, id, &PartitionSpec::id);
  if (found == specs.end()) {
    throw Error(Code::kCorrupt, "{} has no partition spec {}", location, id);
  }
  return *found;
}

const Snapshot* Metadata::FindSnapshot(SnapshotId id) const {
  for (const auto& snapshot : std::views::reverse(snapshots)) {
    if (snapshot->id == id) return snapshot.get();
  }
  return nullptr;
}

const Snapshot* Metadata::current_snapshot() const {
  const std::optional<SnapshotId> id = current_snapshot_id();
  return id ? FindSnapshot(*id) : nullptr;
}

std::optional<SnapshotId> Metadata::current_snapshot_id() const {
  const auto main = refs.find(kMainBranch);
  if (main == refs.end()) return std::nullopt;
  return main->second.snapshot_id;
}

const SortOrder& Metadata::sort_order() const {
  const auto found = std::ranges::find(sort_orders, default_sort_order_id, &SortOrder::id);
  if (found != sort_orders.end()) return *found;
  throw Error(Code::kCorrupt, "{} has no sort order {}", file, default_sort_order_id);
}

const Snapshot* Metadata::FindHead(std::string_view ref) const {
  const auto found = refs.find(ref);
  return found == refs.end() ? nullptr : FindSnapshot(found->second.snapshot_id);
}

std::vector<const Snapshot*> Metadata::Ancestors(const Snapshot* snapshot) const {
  // Each is taken out when met, so that a cycle ends.
  std::unordered_map<SnapshotId, const Snapshot*> unmet;
  for (const auto& known : snapshots) unmet.emplace(known->id, known.get());
  std::vector<const Snapshot*> ancestors;
  while (snapshot != nullptr) {
    ancestors.push_back(snapshot);
    unmet.erase(snapshot->id);
    const auto parent = snapshot->parent_id ? unmet.find(*snapshot->parent_id) : unmet.end();
    snapshot = parent == unmet.end() ? nullptr : parent->second;
  }
  return ancestors;
}

const Snapshot& Metadata::SnapshotAt(int64_t timestamp_ms) const {
  const auto entry = std::find_if(snapshot_log.rbegin(), snapshot_log.rend(), [&](const auto& one) {
    return one.timestamp_ms <= timestamp_ms;
  });
  if (entry == snapshot_log.rend()) {
    throw Error(Code::kNotFound, "{} has no snapshot from {} or before; {}", location,
                FormatMillis(timestamp_ms),
                snapshot_log.empty()
                    ? "it has no history"
                    : "its history starts at " + FormatMillis(snapshot_log.front().timestamp_ms));
  }
  const Snapshot* current = FindSnapshot(entry->snapshot_id);
  const Snapshot* next = entry != snapshot_log.rbegin() && entry->timestamp_ms < timestamp_ms
                             ? FindSnapshot(entry.base()->snapshot_id)
                             : nullptr;
  // Some writers take an expired snapshot out of the log, and leave the entries before it.
  const bool gap = current != nullptr && next != nullptr &&
                   next->timestamp_ms > current->timestamp_ms && next->parent_id &&
                   FindSnapshot(*next->parent_id) == nullptr;
  if (current != nullptr && !gap) return *current;
  throw Error(Code::kNotFound, "the snapshot that {} had at {} {} expired", location,
              FormatMillis(timestamp_ms), gap ? "may have" : "has");
}

const table::Field* Metadata::FindField(table::FieldId id) const {
  if (const table::Field* field = schema().Find(id)) return field;
  for (const SchemaVersion& version : std::views::reverse(schemas)) {
    if (const table::Field* field = version.schema.Find(id)) return field;
  }
  return nullptr;
}

table::Schema Metadata::PartitionSchema(const PartitionSpec& spec) const {
  // Format v1 may keep no trace of a dropped column.
  const table::Type lost{.kind = table::TypeKind::kBinary};
  table::Schema result;
  for (const PartitionField& field : spec.fields) {
    const table::Field* source = FindField(field.source_id);
    result.fields.push_back(
        {.id = field.id,
         .name = field.name,
         .type = ResultType(field.transform, source != nullptr ? source->type : lost)});
  }
  return result;
}

std::optional<std::string> Metadata::Property(std::string_view key) const {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  return found->second;
}

int64_t Metadata::IntProperty(std::string_view key, int64_t fallback) const {
  return FindInteger(properties, key).value_or(fallback);
}

std::string Metadata::data_folder() const {
  return std::string(TrimSlashes(Property("write.data.path").value_or(location + "/data")));
}

std::string Metadata::metadata_folder() const {
  return std::string(TrimSlashes(Property("write.metadata.path").value_or(location + "/metadata")));
}

}  // namespace tarn::iceberg
