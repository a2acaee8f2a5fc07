#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_integer.h"
#include "base/text.h"
#include "codec/compression.h"
#include "iceberg/json_reader.h"
#include "iceberg/json_tree.h"
#include "iceberg/metadata.h"
#include "iceberg/paths.h"

namespace tarn::iceberg {
namespace {

using Json = nlohmann::json;
using table::FieldId;

constexpr size_t kMaxGunzippedBytes = size_t{512} << 20;

// These grow with every commit.
constexpr std::string_view kSnapshots = "snapshots";
constexpr std::string_view kSnapshotLog = "snapshot-log";
constexpr std::string_view kMetadataLog = "metadata-log";

// Members are taken out of an object as they are read, which leaves the ones that are not known.
// Null if absent.
Json Take(Json& object, std::string_view key) {
  const auto found = object.find(key);
  if (found == object.end()) return {};
  Json value = std::move(*found);
  object.erase(found);
  return value;
}

template <typename T>
std::optional<T> TakeOptional(Json& object, std::string_view key) {
  const Json value = Take(object, key);
  if (value.is_null()) return std::nullopt;
  return json::ValueAs<T>(value);
}

template <typename T>
T TakeRequired(Json& object, std::string_view key) {
  std::optional<T> value = TakeOptional<T>(object, key);
  if (!value) throw Error(Code::kCorrupt, "\"{}\" is missing", key);
  return *std::move(value);
}

Properties TakeProperties(Json& object, std::string_view key) {
  Json members = Take(object, key);
  Properties properties;
  for (const auto& [name, value] : members.items()) {
    auto* text = value.get_ptr<std::string*>();
    properties.emplace_hint(properties.end(), name,
                            text != nullptr ? std::move(*text) : value.dump());
  }
  return properties;
}

OtherFields Rest(const Json& object) {
  OtherFields fields;
  for (const auto& [name, value] : object.items()) fields.emplace(name, value.dump());
  return fields;
}

void TakeSchemas(Json& json, Metadata& metadata) {
  const Json v1_schema = Take(json, "schema");
  for (const Json& schema : Take(json, "schemas")) {
    metadata.schemas.push_back(ReadSchemaVersion(schema));
  }
  auto current = TakeOptional<int32_t>(json, "current-schema-id");
  if (metadata.schemas.empty() || !current) {
    if (v1_schema.is_null()) throw Error(Code::kCorrupt, "the current schema is missing");
    metadata.schemas = {ReadSchemaVersion(v1_schema)};
    current = metadata.schemas.front().id;
  }
  metadata.current_schema_id = *current;
  metadata.last_column_id =
      std::max(TakeRequired<FieldId>(json, "last-column-id"), metadata.schema().HighestId());
}

// For a partition field or a sort field.
template <typename Field>
void TakeSource(Json& json, Field& field) {
  const auto transform = TakeRequired<std::string>(json, "transform");
  const auto ids = json::ValuesAs<FieldId>(json.value("source-ids", Json::array()));
  field.source_id = ids.empty() ? TakeRequired<FieldId>(json, "source-id")
                                : TakeOptional<FieldId>(json, "source-id").value_or(ids.front());
  field.transform = ids.size() > 1
                        ? Transform{.kind = Transform::Kind::kUnknown, .unknown_name = transform}
                        : ParseTransform(transform);
  field.other_fields = Rest(json);
}

void TakeSortOrders(Json& json, Metadata& metadata) {
  std::vector<SortOrder>& orders = metadata.sort_orders;
  orders.clear();
  for (Json& order : Take(json, "sort-orders")) {
    const auto id = TakeRequired<int32_t>(order, "order-id");
    orders.push_back(ReadSortOrder(id, Take(order, "fields")));
  }
  const int32_t id = TakeOptional<int32_t>(json, "default-sort-order-id").value_or(0);
  // Some writers name an order that they do not list. Reading needs none.
  const bool listed = std::ranges::count(orders, id, &SortOrder::id) > 0;
  metadata.default_sort_order_id = listed ? id : 0;
  if (!listed && std::ranges::count(orders, 0, &SortOrder::id) == 0) orders.emplace_back();
}

void TakeSpecs(Json& json, Metadata& metadata) {
  Json v1_fields = Take(json, "partition-spec");
  for (Json& spec : Take(json, "partition-specs")) {
    const auto id = TakeRequired<int32_t>(spec, "spec-id");
    metadata.specs.push_back(ReadSpec(id, Take(spec, "fields")));
  }
  if (metadata.specs.empty()) metadata.specs.push_back(ReadSpec(0, std::move(v1_fields)));
  metadata.default_spec_id =
      metadata.SpecById(TakeOptional<int32_t>(json, "default-spec-id").value_or(0)).id;
  int32_t& last = metadata.last_partition_id;
  last = TakeOptional<int32_t>(json, "last-partition-id").value_or(last);
  for (const PartitionSpec& spec : metadata.specs) {
    for (const PartitionField& field : spec.fields) {
      last = std::max(last, static_cast<int32_t>(field.id));
    }
  }
}

void TakeSnapshots(Json& json, const TakeItems& items, Metadata& metadata) {
  items(kSnapshots, [&](Json& snapshot) {
    metadata.snapshots.push_back(std::make_shared<Snapshot>(ReadSnapshot(snapshot)));
  });
  Json refs = Take(json, "refs");
  for (const auto& [name, ref] : refs.items()) metadata.refs[name] = ReadRef(ref);
  const auto current = TakeOptional<SnapshotId>(json, "current-snapshot-id");
  if (current && current != SnapshotId{-1}) {
    metadata.refs[std::string(kMainBranch)].snapshot_id = *current;
  }
  if (metadata.current_snapshot_id() && metadata.current_snapshot() == nullptr) {
    throw Error(Code::kCorrupt, "the current snapshot is missing");
  }
}

void TakeLogs(const TakeItems& items, Metadata& metadata) {
  items(kSnapshotLog, [&](Json& entry) {
    metadata.snapshot_log.push_back(
        {.timestamp_ms = TakeRequired<int64_t>(entry, "timestamp-ms"),
         .snapshot_id = TakeRequired<SnapshotId>(entry, "snapshot-id")});
  });
  items(kMetadataLog, [&](Json& entry) {
    metadata.metadata_log.push_back({.timestamp_ms = TakeRequired<int64_t>(entry, "timestamp-ms"),
                                     .file = TakeRequired<std::string>(entry, "metadata-file")});
  });
}

// Early writers of format v3 left the member out.
int64_t TakeNextRowId(Json& json, const Metadata& metadata) {
  int64_t next = TakeOptional<int64_t>(json, "next-row-id").value_or(0);
  for (const auto& snapshot : metadata.snapshots) {
    int64_t end = 0;
    if (__builtin_add_overflow(snapshot->first_row_id.value_or(0), snapshot->added_rows.value_or(0),
                               &end)) {
      throw Error(Code::kCorrupt, "a snapshot's row ids are out of range");
    }
    next = std::max(next, end);
  }
  if (next < 0) throw Error(Code::kCorrupt, "\"next-row-id\" is negative");
  return next;
}

void RefuseEncryption(const Json& json, const Metadata& metadata) {
  const auto keys = json.find("encryption-keys");
  if ((keys != json.end() && !keys->empty()) || metadata.Property("encryption.key-id")) {
    throw Error(Code::kUnsupported, "the table uses encryption, which Tarn does not support");
  }
}

void TakeMetadata(Json& json, const TakeItems& items, Metadata& metadata) {
  const auto version = TakeRequired<int64_t>(json, "format-version");
  if (version < 1 || version > kMaxFormatVersion) {
    throw Error(Code::kUnsupported, "it has Iceberg format v{}, and Tarn reads only v1 to v{}",
                version, kMaxFormatVersion);
  }
  metadata.format_version = static_cast<int32_t>(version);
  metadata.uuid = TakeOptional<std::string>(json, "table-uuid").value_or("");
  metadata.location = TrimSlashes(TakeRequired<std::string>(json, "location"));
  metadata.last_sequence_number = TakeOptional<int64_t>(json, "last-sequence-number").value_or(0);
  metadata.last_updated_ms = TakeRequired<int64_t>(json, "last-updated-ms");
  metadata.properties = TakeProperties(json, "properties");
  RefuseEncryption(json, metadata);
  TakeSchemas(json, metadata);
  TakeSpecs(json, metadata);
  TakeSortOrders(json, metadata);
  TakeSnapshots(json, items, metadata);
  metadata.next_row_id = TakeNextRowId(json, metadata);
  TakeLogs(items, metadata);
  metadata.other_fields = Rest(json);
}

}  // namespace

PartitionSpec ReadSpec(int32_t id, Json fields) {
  PartitionSpec spec{.id = id};
  for (Json& json : fields) {
    const FieldId implied{kFirstPartitionFieldId + static_cast<int32_t>(spec.fields.size())};
    spec.fields.push_back({.id = TakeOptional<FieldId>(json, "field-id").value_or(implied),
                           .name = TakeRequired<std::string>(json, "name")});
    TakeSource(json, spec.fields.back());
  }
  return spec;
}

SortOrder ReadSortOrder(int32_t id, Json fields) {
  SortOrder order{.id = id};
  for (Json& field : fields) {
    order.fields.push_back(
        {.descending = ToLower(TakeRequired<std::string>(field, "direction")) == "desc",
         .nulls_first = ToLower(TakeRequired<std::string>(field, "null-order")) != "nulls-last"});
    TakeSource(field, order.fields.back());
  }
  return order;
}

Snapshot ReadSnapshot(Json& json) {
  Snapshot snapshot{.id = TakeRequired<SnapshotId>(json, "snapshot-id"),
                    .parent_id = TakeOptional<SnapshotId>(json, "parent-snapshot-id"),
                    .sequence_number = TakeOptional<int64_t>(json, "sequence-number").value_or(0),
                    .timestamp_ms = TakeRequired<int64_t>(json, "timestamp-ms"),
                    .summary = TakeProperties(json, "summary"),
                    .schema_id = TakeOptional<int32_t>(json, "schema-id"),
                    .first_row_id = TakeOptional<int64_t>(json, "first-row-id"),
                    .added_rows = TakeOptional<int64_t>(json, "added-rows")};
  if (auto operation = snapshot.summary.extract("operation")) {
    snapshot.operation = std::move(operation.mapped());
  }
  auto manifests = TakeOptional<std::vector<std::string>>(json, "manifests");
  if (manifests && !json.contains("manifest-list")) {
    snapshot.manifests = *std::move(manifests);
  } else {
    snapshot.manifest_list = TakeRequired<std::string>(json, "manifest-list");
  }
  snapshot.other_fields = Rest(json);
  return snapshot;
}

Ref ReadRef(Json& json) {
  return {.snapshot_id = TakeRequired<SnapshotId>(json, "snapshot-id"),
          .tag = TakeRequired<std::string>(json, "type") == "tag",
          .max_ref_age_ms = TakeOptional<int64_t>(json, "max-ref-age-ms"),
          .max_snapshot_age_ms = TakeOptional<int64_t>(json, "max-snapshot-age-ms"),
          .min_snapshots_to_keep = TakeOptional<int32_t>(json, "min-snapshots-to-keep"),
          .other_fields = Rest(json)};
}

Metadata ParseMetadata(std::string_view bytes, const std::string& file) {
  try {
    std::string gunzipped;
    if (bytes.starts_with("\x1F\x8B")) {
      gunzipped = codec::Decompress(codec::Compression::kGzip, bytes, kMaxGunzippedBytes);
      bytes = gunzipped;
    }
    Metadata metadata{.file = file};
    ReadJson(bytes, {kSnapshots, kSnapshotLog, kMetadataLog},
             [&](Json& json, const TakeItems& items) { TakeMetadata(json, items, metadata); });
    return metadata;
  } catch (const Error& error) {
    throw Error(error.code(), "cannot read the table metadata {}: {}", file, error.what());
  }
}

}  // namespace tarn::iceberg
