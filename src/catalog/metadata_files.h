#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "storage/env.h"

namespace tarn::catalog {

// Reads and writes metadata files for a catalog that stores pointers to them. The newest version of
// each recently used table is kept parsed. Safe from any thread.
class MetadataFiles {
 public:
  explicit MetadataFiles(const storage::Env& env) : env_(env) {}

  // A file with a UUID in its name never changes. The store is asked about any other.
  iceberg::MetadataPtr Read(const std::string& file);
  // `file` is as `store` has just described it.
  iceberg::MetadataPtr Read(storage::ObjectStore& store, const storage::ObjectInfo& file);
  // A URL for the version after `base`, which is null for a new table.
  std::string NextFile(const iceberg::Metadata& next, const iceberg::Metadata* base);
  void Write(const iceberg::MetadataPtr& metadata);  // To its `file`.
  void Forget(const std::string& file);
  // For after `next` has certainly replaced `base`: the files that the table asks to have deleted.
  static std::vector<std::string> Obsolete(const iceberg::Metadata& base,
                                           const iceberg::Metadata& next);

 private:
  struct Entry {
    iceberg::MetadataPtr metadata;
    size_t bytes = 0;
    std::string stamp;  // Tells it from other objects that have had its URL.
  };

  iceberg::MetadataPtr Read(storage::ObjectStore& store, const std::string& file,
                            const std::string& stamp);
  iceberg::MetadataPtr Find(const std::string& file, const std::string& stamp);
  void Remember(Entry entry);
  void Erase(const std::string& file);

  storage::Env env_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // The most recently used first.
  std::map<std::string, std::list<Entry>::iterator> by_file_;
  std::map<std::string, std::string> file_by_table_;
  size_t bytes_ = 0;
};

// ".metadata.json", or the suffix of the compression that the table asks for.
std::string MetadataSuffix(const iceberg::Metadata& metadata);
// The bytes of `metadata.file`, compressed if its name says so.
std::string EncodeMetadata(const iceberg::Metadata& metadata);

// Deletes files that no table refers to. One that cannot be deleted stays as an orphan.
void Discard(storage::ObjectStore& store, const std::vector<std::string>& files);

}  // namespace tarn::catalog
