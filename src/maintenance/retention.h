#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "iceberg/manifest_reader.h"
#include "maintenance/expiry.h"

// What an expiry takes out of a table's metadata. The rules are Iceberg Java's.
namespace tarn::maintenance {

struct Expired {
  std::vector<std::string> refs;
  std::set<iceberg::SnapshotId> snapshots;
  int64_t pinned = 0;  // How many more would go but for pins.
  std::set<int32_t> schemas;
  std::set<int32_t> specs;

  bool empty() const {
    return refs.empty() && snapshots.empty() && schemas.empty() && specs.empty();
  }
};

bool IsPinned(const std::set<int64_t>& pins, iceberg::SnapshotId id);

// The branches, tags and snapshots. Code::kInvalid if `options` ask for what must stay.
Expired ChooseHistory(const iceberg::Metadata& table, const ExpiryOptions& options,
                      const std::set<int64_t>& pins, Instant now);

// Adds the schemas and specs that no other snapshot needs. It may read manifest lists.
void ChooseDefinitions(const iceberg::ManifestReader& reader, Expired& expired);

}  // namespace tarn::maintenance
