#include "iceberg/manifest_encoder.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/checksum.h"
#include "iceberg/manifest_schema.h"

namespace tarn::iceberg {
namespace {

using codec::AvroEncoder;
using table::ColumnStats;
using table::DataFile;
using table::Literal;
using table::TypeKind;

constexpr int64_t kV1BlockBytes = 64 << 20;  // Required, and unused.

codec::AvroHeader Header(const Metadata& metadata, const ManifestFile& manifest) {
  const PartitionSpec& spec = metadata.SpecById(manifest.spec_id);
  // Java binds the spec to this schema, so it must hold the spec's columns.
  const auto holds_sources = [&](const SchemaVersion& version) {
    return std::ranges::all_of(spec.fields, [&](const PartitionField& field) {
      return version.schema.Find(field.source_id) != nullptr;
    });
  };
  const SchemaVersion* schema = &metadata.SchemaById(metadata.current_schema_id);
  if (!holds_sources(*schema)) {
    for (const SchemaVersion& version : metadata.schemas) {
      if (holds_sources(version)) schema = &version;
    }
  }
  for (const PartitionField& field : spec.fields) {
    if (field.transform.kind != Transform::Kind::kUnknown) continue;
    throw Error(Code::kUnsupported, "{} is partitioned by {}, which Tarn can read but not write",
                metadata.location, ToString(field.transform));
  }
  return {{"schema", schema->json},
          {"schema-id", std::to_string(schema->id)},
          {"partition-spec", ToJson(spec.fields)},
          {"partition-spec-id", std::to_string(spec.id)},
          {"format-version", std::to_string(metadata.format_version)},
          {"content", manifest.deletes ? "deletes" : "data"}};
}

// These return false if the value is not one of the type.

bool WriteInteger(AvroEncoder& out, int64_t value, TypeKind type) {
  out.WriteLong(value);
  if (type == TypeKind::kInt || type == TypeKind::kDate) return std::in_range<int32_t>(value);
  return type == TypeKind::kLong || type == TypeKind::kTime || type == TypeKind::kTimestamp ||
         type == TypeKind::kTimestampTz;
}

bool WriteBinary(AvroEncoder& out, const std::string& bytes, const table::Type& type) {
  if (type.kind == TypeKind::kUuid) {
    out.WriteFixed(bytes);
    return bytes.size() == table::kUuidBytes;
  }
  out.WriteBytes(bytes);
  if (type.kind == TypeKind::kFixed) return std::ssize(bytes) == type.length;
  return type.kind == TypeKind::kString || type.kind == TypeKind::kBinary;
}

bool WriteDecimal(AvroEncoder& out, table::Int128 value, const table::Type& type) {
  if (type.kind != TypeKind::kDecimal) return false;
  const std::string shortest = table::ToBytes(value, type);
  const int64_t padding = DecimalBytes(type.precision) - std::ssize(shortest);
  if (padding < 0) return false;
  out.WriteFixed(std::string(padding, value < 0 ? '\xFF' : '\0') + shortest);
  return true;
}

bool WriteValue(AvroEncoder& out, const Literal& value, const table::Type& type) {
  if (!out.WritePresence(!table::IsNull(value))) return true;
  if (const auto* number = std::get_if<int64_t>(&value))
    return WriteInteger(out, *number, type.kind);
  if (const auto* bytes = std::get_if<std::string>(&value)) return WriteBinary(out, *bytes, type);
  if (const auto* decimal = std::get_if<table::Int128>(&value)) {
    return WriteDecimal(out, *decimal, type);
  }
  if (const auto* flag = std::get_if<bool>(&value)) {
    out.WriteBoolean(*flag);
    return type.kind == TypeKind::kBoolean;
  }
  if (type.kind == TypeKind::kFloat) {
    out.WriteFloat(static_cast<float>(std::get<double>(value)));
    return true;
  }
  out.WriteDouble(std::get<double>(value));
  return type.kind == TypeKind::kDouble;
}

template <typename T>
void WriteStats(AvroEncoder& out, const DataFile& file, std::optional<T> ColumnStats::* member) {
  const auto count = std::ranges::count_if(
      file.stats, [member](const auto& column) { return (column.second.*member).has_value(); });
  if (!out.WritePresence(count > 0)) return;
  out.WriteLong(count);
  for (const auto& [id, stats] : file.stats) {
    const std::optional<T>& value = stats.*member;
    if (!value) continue;
    out.WriteLong(static_cast<int64_t>(id));
    if constexpr (std::is_same_v<T, int64_t>) {
      out.WriteLong(*value);
    } else {
      out.WriteBytes(*value);
    }
  }
  out.WriteCount(0);
}

void WriteAfterPartition(AvroEncoder& out, const ManifestEntry& entry, int32_t format_version) {
  const DataFile& file = entry.file;
  const auto write_number = [&](auto number) { out.WriteLong(static_cast<int64_t>(number)); };
  out.WriteLong(file.rows);
  out.WriteLong(file.size_bytes);
  if (format_version == 1) out.WriteLong(kV1BlockBytes);
  WriteStats(out, file, &ColumnStats::size_bytes);
  WriteStats(out, file, &ColumnStats::values);
  WriteStats(out, file, &ColumnStats::nulls);
  WriteStats(out, file, &ColumnStats::nans);
  WriteStats(out, file, &ColumnStats::lower);
  WriteStats(out, file, &ColumnStats::upper);
  out.WritePresence(false);  // No encryption key.
  out.WriteOptionalArray(file.split_offsets, write_number);
  if (format_version > 1) out.WriteOptionalArray(file.equality_ids, write_number);
  out.WriteOptionalLong(file.sort_order_id);
  if (format_version > 2) {
    out.WriteOptionalLong(entry.status == EntryStatus::kAdded ? std::nullopt : file.first_row_id);
  }
  if (format_version > 1) out.WriteOptionalBytes(file.referenced_data_file);
  if (format_version > 2) {
    out.WriteOptionalLong(file.blob ? std::optional(file.blob->offset) : std::nullopt);
    out.WriteOptionalLong(file.blob ? std::optional(file.blob->length) : std::nullopt);
  }
}

}  // namespace

ManifestEncoder::ManifestEncoder(const Metadata& metadata, ManifestFile manifest, Random& random)
    : format_version_(metadata.format_version),
      manifest_(std::move(manifest)),
      partition_(metadata.PartitionSchema(metadata.SpecById(manifest_.spec_id))),
      ranges_(partition_.fields.size()),
      writer_(ToAvroSchema(ManifestEntryType(partition_, format_version_), "manifest_entry"),
              WithRoomForChecksum(Header(metadata, manifest_)), random) {
  manifest_.min_sequence_number = manifest_.sequence_number;
}

void ManifestEncoder::Add(const ManifestEntry& entry) {
  const DataFile& file = entry.file;
  TARN_CHECK(file.spec_id == manifest_.spec_id);
  TARN_CHECK(manifest_.deletes == (file.content != table::FileContent::kData));
  const bool added = entry.status == EntryStatus::kAdded;
  const bool inherits = added && entry.sequence_number == manifest_.sequence_number;
  AvroEncoder& out = writer_.StartRecord();
  out.WriteLong(static_cast<int64_t>(entry.status));
  if (format_version_ == 1) {
    out.WriteLong(static_cast<int64_t>(entry.snapshot_id));
  } else {
    out.WriteOptionalLong(static_cast<int64_t>(entry.snapshot_id));
    out.WriteOptionalLong(inherits ? std::nullopt : std::optional(entry.sequence_number));
    out.WriteOptionalLong(added ? std::nullopt : entry.file_sequence_number);
    out.WriteLong(static_cast<int64_t>(file.content));
  }
  out.WriteBytes(file.path);
  out.WriteBytes(kFormatNames.at(static_cast<size_t>(file.format)));
  WritePartition(out, file);
  WriteAfterPartition(out, entry, format_version_);

  counts_.Count(entry);
  if (entry.live()) {
    manifest_.min_sequence_number = std::min(manifest_.min_sequence_number, entry.sequence_number);
  }
}

std::pair<ManifestFile, std::string> ManifestEncoder::Finish() {
  std::vector<FieldSummary> summaries;
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const Range& range = ranges_[i];
    FieldSummary summary{.contains_null = range.nulls, .contains_nan = range.nans};
    if (!table::IsNull(range.lower)) {
      summary.lower = table::ToBytes(range.lower, partition_.fields[i].type);
      summary.upper = table::ToBytes(range.upper, partition_.fields[i].type);
    }
    summaries.push_back(std::move(summary));
  }
  std::string bytes = FillInChecksum(writer_.Finish());
  manifest_.size_bytes = std::ssize(bytes);
  manifest_.counts = counts_;
  manifest_.partitions = std::move(summaries);
  return {std::move(manifest_), std::move(bytes)};
}

void ManifestEncoder::WritePartition(AvroEncoder& out, const DataFile& file) {
  if (file.partition.size() != ranges_.size()) {
    throw Error(Code::kInvalid, "{} has {} partition values, but its spec has {} fields", file.path,
                file.partition.size(), ranges_.size());
  }
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const table::Field& field = partition_.fields[i];
    if (!WriteValue(out, file.partition[i], field.type)) {
      throw Error(Code::kInvalid, "the value of partition field \"{}\" for {} is not of type {}",
                  field.name, file.path, table::ToString(field.type));
    }
    ranges_[i].Include(file.partition[i]);
  }
}

void ManifestEncoder::Range::Include(const Literal& value) {
  if (table::IsNull(value)) {
    nulls = true;
  } else if (table::IsNaN(value)) {
    nans = true;
  } else {
    if (table::IsNull(lower) || table::Compare(value, lower) < 0) lower = value;
    if (table::IsNull(upper) || table::Compare(value, upper) > 0) upper = value;
  }
}

}  // namespace tarn::iceberg
