#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "iceberg/manifest.h"
#include "iceberg/snapshot.h"

namespace tarn::iceberg {

// Reads any version. Throws Code::kCorrupt, or Code::kUnsupported for an encrypted manifest.
// The `summary` of the list's snapshot helps to tell that it was cut short.
std::vector<ManifestFile> DecodeManifestList(std::string_view bytes,
                                             const Properties& summary = {});

// Each of `manifests` has its counts.
std::string EncodeManifestList(int32_t format_version, const Snapshot& snapshot,
                               const std::vector<ManifestFile>& manifests, Random& random);

}  // namespace tarn::iceberg
