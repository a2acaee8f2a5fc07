#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace tarn::iceberg {

// Equal for two files just if their specs and partitions are.
std::string PartitionKey(int32_t spec_id, const std::vector<table::Literal>& partition);
inline std::string PartitionKey(const table::DataFile& file) {
  return PartitionKey(file.spec_id, file.partition);
}

// Some partitions, of any specs of one table.
class PartitionSet {
 public:
  void Add(int32_t spec_id, const std::vector<table::Literal>& partition);
  void Add(const table::DataFile& file) { Add(file.spec_id, file.partition); }

  size_t size() const { return keys_.size(); }
  bool Contains(const table::DataFile& file) const { return keys_.contains(PartitionKey(file)); }
  // False only if its spec or its summaries prove that `manifest` has no file in any of them.
  bool MayBeIn(const ManifestFile& manifest, const Metadata& metadata) const;

 private:
  std::unordered_set<std::string> keys_;
  std::map<int32_t, std::vector<std::vector<table::Literal>>> by_spec_;
};

}  // namespace tarn::iceberg
