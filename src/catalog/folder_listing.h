#pragma once

#include <string>
#include <vector>

#include "catalog/metadata_files.h"
#include "catalog/metadata_name.h"
#include "storage/object_store.h"

namespace tarn::catalog {

// The metadata files in one folder at one time, and which of them is current.
class FolderListing {
 public:
  // `cache` may be null.
  FolderListing(storage::ObjectStore& store, std::string folder, MetadataFiles* cache);

  // Null if there is no file. Code::kInvalid, naming the candidates, if the files do not tell.
  iceberg::MetadataPtr Current() const;
  int64_t HighestVersion() const;  // 0 if there is none.

 private:
  struct File {
    storage::ObjectInfo info;
    MetadataName name;
  };
  using Files = std::vector<const File*>;

  iceberg::MetadataPtr Read(const File& file) const;
  const File* Highest(bool unique) const;
  const File* Hinted(const Files& candidates) const;
  const File& Latest(const Files& candidates) const;
  void CheckOtherTables(const File& chosen, const iceberg::Metadata& current) const;
  [[noreturn]] void ThrowUnclear(const File& one, const File& other, std::string_view why) const;

  storage::ObjectStore& store_;
  std::string folder_;
  MetadataFiles* cache_;
  std::vector<File> files_;  // By name.
  bool has_hint_ = false;
};

}  // namespace tarn::catalog
