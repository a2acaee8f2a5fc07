#include "iceberg/manifest_decoder.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "codec/avro_file.h"
#include "iceberg/manifest_schema.h"
#include "iceberg/partition_decoder.h"
#include "iceberg/stats_decoder.h"

namespace tarn::iceberg {
namespace {

using codec::AvroDecoder;
using codec::AvroType;
using table::DataFile;
using table::FieldId;
using Column = ManifestColumn;
using Kind = AvroType::Kind;

template <typename Enum>
Enum ToEnum(int64_t value, Enum last, std::string_view what) {
  if (value < 0 || value > static_cast<int64_t>(last)) {
    throw Error(Code::kUnsupported, "an entry has the unknown {} {}", what, value);
  }
  return static_cast<Enum>(value);
}

table::FileFormat ToFormat(std::string_view name) {
  if (name == kFormatNames.front()) return table::FileFormat::kParquet;
  const auto upper = [](unsigned char c) { return static_cast<char>(std::toupper(c)); };
  for (size_t i = 0; i < kFormatNames.size(); ++i) {
    if (std::ranges::equal(name, kFormatNames[i], {}, upper)) {
      return static_cast<table::FileFormat>(i);
    }
  }
  throw Error(Code::kUnsupported, "an entry has the unknown file format \"{}\"", name);
}

template <typename T>
std::vector<T> ReadIntegers(AvroDecoder& in, const AvroType& array) {
  AvroDecoder::Expect(array, Kind::kArray);
  std::vector<T> values;
  in.ReadItems([&] {
    if (const AvroType* item = in.Resolve(*array.children.front().type)) {
      constexpr bool kWide = sizeof(T) == sizeof(int64_t);
      values.push_back(static_cast<T>(kWide ? in.ReadInteger(*item) : in.ReadInt32(*item)));
    }
  });
  return values;
}

// As if new, but it keeps the memory that the next entry will need.
void Clear(ManifestEntry& entry) {
  DataFile& file = entry.file;
  file.path.clear();
  file.partition.clear();
  for (auto& [id, stats] : file.stats) stats = {};
  file.content = table::FileContent::kData;
  file.referenced_data_file.reset();
  file.blob.reset();
  file.first_row_id.reset();
  entry.file_sequence_number.reset();
}

class EntryDecoder {
 public:
  EntryDecoder(const AvroType& record, const ManifestFile& manifest, const Metadata& metadata)
      : manifest_(manifest),
        fields_(MatchFields(record, KnownFields(),
                            {Column::kStatus, Column::kDataFile, Column::kFilePath,
                             Column::kFileFormat, Column::kRecordCount, Column::kFileSize})),
        partition_(metadata, metadata.SpecById(manifest.spec_id)),
        next_row_id_(manifest.deletes ? std::nullopt : manifest.first_row_id) {
    AvroDecoder::Expect(record, Kind::kRecord);
  }

  // Nothing in the header tells which form values of the type fixed have, so try one.
  void DetectFixedLengths(const codec::AvroReader& reader) {
    if (!partition_.has_fixed()) return;
    partition_.ExpectFixedLengths(true);
    try {
      reader.ForEach([&](AvroDecoder& in) { Glance(in, {}); });
    } catch (const Error&) {
      partition_.ExpectFixedLengths(false);
    }
  }

  void Next(AvroDecoder& in, const EntryFilter& filter, const EntryVisitor& visit) {
    if (filter.keep || filter.keep_partition) {
      const AvroDecoder start = in;
      if (!Glance(in, filter)) return InheritRowId(glanced_);
      in = start;
    }
    ManifestEntry entry;
    Read(in, nullptr, entry);
    InheritRowId(entry);
    if (entry.live() || !filter.only_live) visit(std::move(entry));
  }

 private:
  static const table::Type& KnownFields() {
    static const table::Type kType = ManifestEntryType({}, kMaxFormatVersion);
    return kType;
  }

  // Whether the next entry passes `filter`. As a rule this allocates nothing.
  bool Glance(AvroDecoder& in, const EntryFilter& filter) {
    Clear(glanced_);
    ruled_out_ = false;
    Read(in, &filter, glanced_);
    return !ruled_out_ && (!filter.keep || filter.keep(glanced_.file));
  }

  // With `glance`, only what that filter needs.
  void Read(AvroDecoder& in, const EntryFilter* glance, ManifestEntry& entry) {
    entry.snapshot_id = manifest_.added_snapshot_id;
    entry.sequence_number = manifest_.sequence_number;
    for (const StoredField& field : fields_) {
      const AvroType* type = in.Resolve(*field.type);
      if (type == nullptr) continue;
      switch (field.column) {
        case Column::kStatus:
          entry.status = ToEnum(in.ReadInteger(*type), EntryStatus::kDeleted, "status");
          if (glance != nullptr && glance->only_live && !entry.live()) ruled_out_ = true;
          break;
        case Column::kSnapshotId:
          entry.snapshot_id = SnapshotId{in.ReadInteger(*type)};
          break;
        case Column::kSequenceNumber:
          entry.sequence_number = in.ReadInteger(*type);
          break;
        case Column::kFileSequenceNumber:
          entry.file_sequence_number = in.ReadInteger(*type);
          break;
        case Column::kDataFile:
          AvroDecoder::Expect(*type, Kind::kRecord);
          for (const StoredField& child : field.children) {
            ReadFileField(in, child, glance, entry.file);
          }
          break;
        default:
          in.Skip(*type);
      }
    }
    Complete(entry);
  }

  void Complete(ManifestEntry& entry) const {
    const bool inherits = entry.status == EntryStatus::kAdded || manifest_.sequence_number == 0;
    if (inherits && !entry.file_sequence_number) {
      entry.file_sequence_number = manifest_.sequence_number;
    }
    DataFile& file = entry.file;
    file.spec_id = manifest_.spec_id;
    if (file.path.empty() || file.partition.size() != partition_.size()) {
      throw Error(Code::kCorrupt, "an entry lacks its path or its partition");
    }
    if (manifest_.deletes == (file.content == table::FileContent::kData)) {
      throw Error(Code::kCorrupt, "it mixes data files with delete files, at {}", file.path);
    }
    if (file.format != table::FileFormat::kPuffin) {
      file.blob.reset();
    } else if (file.content != table::FileContent::kPositionDeletes || !file.referenced_data_file ||
               !file.blob || file.blob->offset <= 0 || file.blob->length <= 0) {
      throw Error(Code::kCorrupt, "the deletion vector in {} lacks its place or its data file",
                  file.path);
    }
  }

  // Every live entry counts, wanted or not.
  void InheritRowId(ManifestEntry& entry) {
    if (!next_row_id_) return entry.file.first_row_id.reset();
    if (!entry.live() || entry.file.first_row_id) return;
    entry.file.first_row_id = next_row_id_;
    if (__builtin_add_overflow(*next_row_id_, entry.file.rows, &*next_row_id_)) {
      throw Error(Code::kCorrupt, "the row ids of {} are out of range", entry.file.path);
    }
  }

  void ReadFileField(AvroDecoder& in, const StoredField& field, const EntryFilter* glance,
                     DataFile& file) {
    const AvroType* type = in.Resolve(*field.type);
    if (type == nullptr) return;
    switch (field.column) {
      case Column::kColumnSizes:
      case Column::kValueCounts:
      case Column::kNullCounts:
      case Column::kNanCounts:
      case Column::kLowerBounds:
      case Column::kUpperBounds:
        if (glance == nullptr) return ReadStats(in, *type, field.column, nullptr, file.stats);
        return ReadStats(in, *type, field.column, ruled_out_ ? &no_columns_ : &glance->columns,
                         file.stats);
      case Column::kPartition:
        partition_.Read(in, *type, file.partition);
        if (glance != nullptr && glance->keep_partition && !ruled_out_) {
          ruled_out_ = !glance->keep_partition(file.partition);
        }
        return;
      case Column::kSplitOffsets:
        if (glance != nullptr) return in.Skip(*type);
        file.split_offsets = ReadIntegers<int64_t>(in, *type);
        return;
      case Column::kEqualityIds:
        if (glance != nullptr) return in.Skip(*type);
        file.equality_ids = ReadIntegers<FieldId>(in, *type);
        return;
      default:
        return ReadPlainField(in, field.column, *type, file);
    }
  }

  static void ReadPlainField(AvroDecoder& in, Column column, const AvroType& type, DataFile& file) {
    switch (column) {
      case Column::kFileContent:
        file.content =
            ToEnum(in.ReadInteger(type), table::FileContent::kEqualityDeletes, "content");
        break;
      case Column::kFilePath:
        file.path = in.ReadBinary(type);
        break;
      case Column::kFileFormat:
        file.format = ToFormat(in.ReadBinary(type));
        break;
      case Column::kRecordCount:
        file.rows = in.ReadInteger(type);
        break;
      case Column::kFileSize:
        file.size_bytes = in.ReadInteger(type);
        break;
      case Column::kFirstRowId:
        file.first_row_id = in.ReadInteger(type);
        break;
      case Column::kContentOffset:
        (file.blob ? *file.blob : file.blob.emplace()).offset = in.ReadInteger(type);
        break;
      case Column::kContentSize:
        (file.blob ? *file.blob : file.blob.emplace()).length = in.ReadInteger(type);
        break;
      case Column::kSortOrderId:
        file.sort_order_id = in.ReadInt32(type);
        break;
      case Column::kReferencedDataFile:
        file.referenced_data_file = in.ReadBinary(type);
        break;
      case Column::kFileKey:
        if (!in.ReadBinary(type).empty()) throw Error(Code::kUnsupported, "the table is encrypted");
        break;
      default:
        in.Skip(type);
    }
  }

  const ManifestFile& manifest_;
  std::vector<StoredField> fields_;
  PartitionDecoder partition_;
  std::optional<int64_t> next_row_id_;
  ManifestEntry glanced_;
  bool ruled_out_ = false;  // By what has been read of `glanced_` so far.
  const std::vector<FieldId> no_columns_;
};

// Avro cannot tell that a file was cut between blocks. Either number alone may just be wrong.
void CheckWhole(const ManifestFile& manifest, int64_t size_bytes, uint64_t entries) {
  if (size_bytes >= manifest.size_bytes) return;
  if (manifest.counts) {
    const auto [added, existing, deleted] = *manifest.counts;
    if (entries >= table::Int128{added.files} + existing.files + deleted.files) return;
  }
  throw Error(Code::kCorrupt, "it is cut short, at {} of {} bytes", size_bytes,
              manifest.size_bytes);
}

}  // namespace

void DecodeManifest(std::string_view bytes, const ManifestFile& manifest, const Metadata& metadata,
                    const EntryFilter& filter, const EntryVisitor& visit, size_t threads) {
  const codec::AvroReader reader(bytes);
  EntryDecoder decoder(reader.schema(), manifest, metadata);
  decoder.DetectFixedLengths(reader);
  uint64_t entries = 0;
  reader.ForEach(
      [&](AvroDecoder& in) {
        ++entries;
        decoder.Next(in, filter, visit);
      },
      threads);
  CheckWhole(manifest, std::ssize(bytes), entries);
}

}  // namespace tarn::iceberg
