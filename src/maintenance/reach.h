#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/manifest_reader.h"
#include "maintenance/files.h"

namespace tarn::maintenance {

// Whether one version of a table reaches a file, through any of its snapshots. It reads manifests
// only until it can answer, and the process remembers the hashes of what they name, so the next
// version costs only its new ones. It throws if one that it needs cannot be read. For one thread.
class Reach {
 public:
  Reach(const catalog::Lake& lake, iceberg::MetadataPtr table, std::stop_token stop);
  Reach(const Reach&) = delete;
  Reach& operator=(const Reach&) = delete;
  ~Reach();

  bool Has(std::string_view url);
  // For what is known to be no data or delete file. It reads no manifest.
  bool HasAboveData(std::string_view url);

 private:
  struct Known;
  class Memory;

  void ReadLists();
  void ReadNextManifests();

  iceberg::MetadataPtr table_;
  iceberg::ManifestReader reader_;
  std::stop_token stop_;
  std::string memory_key_;
  std::shared_ptr<Known> known_;     // Null until the lists are read.
  std::vector<uint64_t> unvisited_;  // Manifests. The newest is last.
  HashSet files_;
};

}  // namespace tarn::maintenance
