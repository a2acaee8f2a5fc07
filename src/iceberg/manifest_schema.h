#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codec/avro_schema.h"
#include "table/schema.h"

// The Avro schemas of manifests and manifest lists.
namespace tarn::iceberg {

// The spec's field ids.
enum class ManifestColumn : int16_t {
  kUnknown = -1,
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFileSequenceNumber = 4,
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kBlockSize = 105,
  kColumnSizes = 108,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kFileKey = 131,
  kSplitOffsets = 132,
  kFileContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kSortOrderId = 140,
  kFirstRowId = 142,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentSize = 145,
  kManifestPath = 500,
  kManifestLength = 501,
  kSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kDeletedFiles = 506,
  kPartitions = 507,
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kManifestSequenceNumber = 515,
  kMinSequenceNumber = 516,
  kManifestContent = 517,
  kContainsNan = 518,
  kManifestKey = 519,
  kManifestFirstRowId = 520,
};

// The records of the two kinds of file, as Iceberg structs, in the order that they are written.
table::Type ManifestEntryType(const table::Schema& partition, int32_t format_version);
table::Type ManifestFileType(int32_t format_version);

std::string ToAvroSchema(const table::Type& record, const std::string& name);
// The width of a decimal in Avro.
int32_t DecimalBytes(int32_t precision);

// A field of a stored record.
struct StoredField {
  ManifestColumn column = ManifestColumn::kUnknown;
  const codec::AvroType* type = nullptr;
  // Those of a record, or of an array's records. Left empty for a partition or a map.
  std::vector<StoredField> children;
};

// Says which field of `expected` each one of `stored` is: by id, or by name where it has none.
// Code::kCorrupt if one of `needed` is not there.
std::vector<StoredField> MatchFields(const codec::AvroType& stored, const table::Type& expected,
                                     const std::vector<ManifestColumn>& needed);

}  // namespace tarn::iceberg
