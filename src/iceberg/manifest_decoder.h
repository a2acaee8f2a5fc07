#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace tarn::iceberg {

using EntryVisitor = std::function<void(ManifestEntry&&)>;

// Spares the cost of decoding all the statistics of files that are not wanted.
struct EntryFilter {
  std::vector<table::FieldId> columns;
  // Sees the file's path, partition and what it refers to, and the bounds and counts of `columns`
  // only. Empty: every file is wanted.
  std::function<bool(const table::DataFile&)> keep;
  // Asked first, and cheaper still. Empty: every partition is wanted.
  std::function<bool(const std::vector<table::Literal>&)> keep_partition;
  bool only_live = false;
};

// Visits the entries of a manifest of any version in order, deleted ones too. The spec comes from
// `metadata`, never from the file's header. Throws Code::kCorrupt or Code::kUnsupported.
void DecodeManifest(std::string_view bytes, const ManifestFile& manifest, const Metadata& metadata,
                    const EntryFilter& filter, const EntryVisitor& visit, size_t threads = 1);

}  // namespace tarn::iceberg
