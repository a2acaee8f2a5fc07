#pragma once

#include <map>
#include <mutex>
#include <roaring/roaring64map.hh>
#include <span>
#include <string>
#include <vector>

#include "storage/env.h"
#include "table/data_file.h"

namespace tarn::scan {

// The deletion vectors of one scan, kept once read. Damage is Code::kCorrupt, and names the file.
// Safe from any thread.
class DeletionVectors {
 public:
  explicit DeletionVectors(const storage::Env& env) : env_(env) {}

  // Reads files in parallel. Vectors that lie near each other in one take a single request.
  void Prefetch(std::span<const table::DataFile* const> vectors);
  // Valid as long as this is.
  const roaring::Roaring64Map& Get(const table::DataFile& vector);

 private:
  struct File {
    std::mutex mutex;
    std::map<int64_t, roaring::Roaring64Map> by_offset;
  };

  File& Load(std::vector<const table::DataFile*> vectors);  // All of one file.

  storage::Env env_;
  std::mutex mutex_;
  std::map<std::string, File> files_;
};

}  // namespace tarn::scan
