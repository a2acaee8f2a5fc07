#pragma once

#include <functional>
#include <vector>

#include "iceberg/manifest.h"
#include "maintenance/work.h"

namespace tarn::maintenance {

// Picks, from the live manifests of the table's current snapshot, those to rewrite.
using ManifestChoice = std::function<std::vector<iceberg::ManifestFile>(
    const iceberg::Metadata& metadata, std::vector<iceberg::ManifestFile> manifests)>;

// What the procedure rewrite_manifests picks: those of one spec, unless one would become one.
ManifestChoice ManifestsOfSpec(int32_t spec_id);

// `sort_by` has the partition fields to cluster entries by, or is empty for all of them.
Tally RewriteManifests(const Work& work, const ManifestChoice& choose,
                       const std::vector<table::FieldId>& sort_by = {});

}  // namespace tarn::maintenance
