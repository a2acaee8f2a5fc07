#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "codec/avro_file.h"
#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace tarn::iceberg {

// Builds one manifest in memory, in the table's format version.
class ManifestEncoder {
 public:
  // `manifest` gives the path, the spec, the content, and the snapshot and its sequence number.
  // Throws Code::kUnsupported if the spec has an unknown transform.
  ManifestEncoder(const Metadata& metadata, ManifestFile manifest, Random& random);

  // An added entry is left to inherit its row ids, and the snapshot's sequence number if it has it.
  // Throws Code::kInvalid if the file's partition does not fit the spec.
  void Add(const ManifestEntry& entry);
  int64_t size_bytes() const { return static_cast<int64_t>(writer_.size_bytes()); }
  // The row for the manifest list, and the file's bytes.
  std::pair<ManifestFile, std::string> Finish();

 private:
  struct Range {
    bool nulls = false;
    bool nans = false;
    table::Literal lower;
    table::Literal upper;

    void Include(const table::Literal& value);
  };

  void WritePartition(codec::AvroEncoder& out, const table::DataFile& file);

  int32_t format_version_;
  ManifestFile manifest_;
  ManifestCounts counts_;
  table::Schema partition_;
  std::vector<Range> ranges_;
  codec::AvroWriter writer_;
};

}  // namespace tarn::iceberg
