#include "iceberg/manifest_list.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "codec/avro_file.h"
#include "iceberg/checksum.h"
#include "iceberg/manifest_schema.h"
#include "iceberg/metadata.h"

namespace tarn::iceberg {
namespace {

using codec::AvroDecoder;
using codec::AvroType;
using Column = ManifestColumn;

constexpr int kCountFields = 6;
// The sizes past which Avro's libraries for Python and Java, and Tarn, start another block.
constexpr std::array<size_t, 3> kFullBlockBytes = {16'000, 64'000, 65'536};

FieldSummary ReadSummary(AvroDecoder& in, const std::vector<StoredField>& fields) {
  FieldSummary summary{.contains_null = true};
  for (const StoredField& field : fields) {
    const AvroType* type = in.Resolve(*field.type);
    if (type == nullptr) continue;
    switch (field.column) {
      case Column::kContainsNull:
        summary.contains_null = in.ReadBoolean(*type);
        break;
      case Column::kContainsNan:
        summary.contains_nan = in.ReadBoolean(*type);
        break;
      case Column::kLowerBound:
        summary.lower = in.ReadBinary(*type);
        break;
      case Column::kUpperBound:
        summary.upper = in.ReadBinary(*type);
        break;
      default:
        in.Skip(*type);
    }
  }
  return summary;
}

std::vector<FieldSummary> ReadSummaries(AvroDecoder& in, const AvroType& array,
                                        const std::vector<StoredField>& fields) {
  AvroDecoder::Expect(array, AvroType::Kind::kArray);
  std::vector<FieldSummary> summaries;
  in.ReadItems([&] {
    const bool present = in.Resolve(*array.children.front().type) != nullptr;
    summaries.push_back(present ? ReadSummary(in, fields) : FieldSummary{.contains_null = true});
  });
  return summaries;
}

// Null if `column` is no count.
int64_t* FindCount(ManifestCounts& counts, Column column) {
  switch (column) {
    case Column::kAddedFiles:
      return &counts.added.files;
    case Column::kExistingFiles:
      return &counts.existing.files;
    case Column::kDeletedFiles:
      return &counts.deleted.files;
    case Column::kAddedRows:
      return &counts.added.rows;
    case Column::kExistingRows:
      return &counts.existing.rows;
    case Column::kDeletedRows:
      return &counts.deleted.rows;
    default:
      return nullptr;
  }
}

void ReadField(AvroDecoder& in, const StoredField& field, const AvroType& type,
               ManifestFile& manifest) {
  switch (field.column) {
    case Column::kManifestPath:
      manifest.path = in.ReadBinary(type);
      break;
    case Column::kManifestLength:
      manifest.size_bytes = in.ReadInteger(type);
      break;
    case Column::kSpecId:
      manifest.spec_id = in.ReadInt32(type);
      break;
    case Column::kManifestContent:
      manifest.deletes = in.ReadInteger(type) != 0;
      break;
    case Column::kManifestSequenceNumber:
      manifest.sequence_number = in.ReadInteger(type);
      break;
    case Column::kMinSequenceNumber:
      manifest.min_sequence_number = in.ReadInteger(type);
      break;
    case Column::kAddedSnapshotId:
      manifest.added_snapshot_id = SnapshotId{in.ReadInteger(type)};
      break;
    case Column::kPartitions:
      manifest.partitions = ReadSummaries(in, type, field.children);
      break;
    case Column::kManifestFirstRowId:
      manifest.first_row_id = in.ReadInteger(type);
      break;
    case Column::kManifestKey:
      if (!in.ReadBinary(type).empty()) throw Error(Code::kUnsupported, "the table is encrypted");
      break;
    default:
      in.Skip(type);
  }
}

ManifestFile ReadManifestFile(AvroDecoder& in, const std::vector<StoredField>& fields) {
  ManifestFile manifest;
  ManifestCounts counts;
  int counted = 0;
  for (const StoredField& field : fields) {
    const AvroType* type = in.Resolve(*field.type);
    if (type == nullptr) continue;
    if (int64_t* count = FindCount(counts, field.column)) {
      *count = in.ReadInteger(*type);
      ++counted;
    } else {
      ReadField(in, field, *type, manifest);
    }
  }
  if (counted == kCountFields) manifest.counts = counts;
  return manifest;
}

// Nothing records a list's length, and some writers' summaries are wrong. So this is asked only of
// a list that ends just where a cut between blocks would leave it.
void CheckAgainstSummary(const std::vector<ManifestFile>& manifests, const Properties& summary) {
  table::Int128 listed = 0;
  for (const ManifestFile& manifest : manifests) {
    if (!manifest.counts) return;
    listed += table::Int128{manifest.counts->added.files} + manifest.counts->existing.files;
  }
  const auto count = [&](const char* data, const char* deletes) {
    return table::Int128{FindInteger(summary, data).value_or(0)} +
           FindInteger(summary, deletes).value_or(0);
  };
  if (listed < std::max(count("total-data-files", "total-delete-files"),
                        count("added-data-files", "added-delete-files"))) {
    throw Error(Code::kCorrupt, "it is cut short: it lists fewer files than its snapshot has");
  }
}

void WriteManifestFile(codec::AvroEncoder& out, const ManifestFile& manifest,
                       int32_t format_version) {
  TARN_CHECK(manifest.counts.has_value());
  const auto [added, existing, deleted] = manifest.counts.value_or(ManifestCounts());
  out.WriteBytes(manifest.path);
  out.WriteLong(manifest.size_bytes);
  out.WriteLong(manifest.spec_id);
  if (format_version > 1) {
    out.WriteLong(manifest.deletes ? 1 : 0);
    out.WriteLong(manifest.sequence_number);
    out.WriteLong(manifest.min_sequence_number);
  }
  out.WriteLong(static_cast<int64_t>(manifest.added_snapshot_id));
  for (const int64_t count :
       {added.files, existing.files, deleted.files, added.rows, existing.rows, deleted.rows}) {
    if (format_version == 1) out.WritePresence(true);
    out.WriteLong(count);
  }
  out.WritePresence(manifest.partitions.has_value());
  if (manifest.partitions) {
    out.WriteArray(*manifest.partitions, [&](const FieldSummary& summary) {
      out.WriteBoolean(summary.contains_null);
      out.WritePresence(summary.contains_nan.has_value());
      if (summary.contains_nan) out.WriteBoolean(*summary.contains_nan);
      out.WriteOptionalBytes(summary.lower);
      out.WriteOptionalBytes(summary.upper);
    });
  }
  out.WritePresence(false);  // No encryption key.
  if (format_version > 2) out.WriteOptionalLong(manifest.first_row_id);
}

}  // namespace

std::vector<ManifestFile> DecodeManifestList(std::string_view bytes, const Properties& summary) {
  const codec::AvroReader reader(bytes);
  AvroDecoder::Expect(reader.schema(), AvroType::Kind::kRecord);
  static const table::Type kExpected = ManifestFileType(kMaxFormatVersion);
  const std::vector<StoredField> fields = MatchFields(
      reader.schema(), kExpected, {Column::kManifestPath, Column::kSpecId, Column::kContainsNull});
  std::vector<ManifestFile> manifests;
  size_t block_bytes = 0;
  bool may_be_cut = true;
  reader.ForEach([&](AvroDecoder& in) {
    const size_t before = block_bytes;
    block_bytes += in.remaining();
    manifests.push_back(ReadManifestFile(in, fields));
    block_bytes -= in.remaining();
    may_be_cut = std::ranges::any_of(
        kFullBlockBytes, [&](size_t full) { return before < full && full <= block_bytes; });
    if (in.remaining() == 0) block_bytes = 0;
  });
  if (may_be_cut) CheckAgainstSummary(manifests, summary);
  return manifests;
}

std::string EncodeManifestList(int32_t format_version, const Snapshot& snapshot,
                               const std::vector<ManifestFile>& manifests, Random& random) {
  const auto text = [](SnapshotId id) { return std::to_string(static_cast<int64_t>(id)); };
  codec::AvroHeader header = {
      {"snapshot-id", text(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? text(*snapshot.parent_id) : "null"},
      {"format-version", std::to_string(format_version)}};
  if (format_version > 1) header["sequence-number"] = std::to_string(snapshot.sequence_number);
  if (snapshot.first_row_id) header["first-row-id"] = std::to_string(*snapshot.first_row_id);
  codec::AvroWriter writer(ToAvroSchema(ManifestFileType(format_version), "manifest_file"),
                           WithRoomForChecksum(std::move(header)), random);
  for (const ManifestFile& manifest : manifests) {
    WriteManifestFile(writer.StartRecord(), manifest, format_version);
  }
  return FillInChecksum(writer.Finish());
}

}  // namespace tarn::iceberg
