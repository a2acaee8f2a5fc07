#pragma once

#include <cstdint>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"
#include "storage/object_store.h"

// What all that deletes a table's files has in common.
namespace tarn::maintenance {

// As mirror::kOwnerProperty, which is in a later layer.
inline constexpr const char* kMirrorProperty = "tarn.mirror";
inline constexpr const char* kMirrorKind = "mirror";  // Of its job.

// What state::Upkeep knows the table by: its UUID or, as format v1 may have none, its location.
const std::string& UpkeepKey(const iceberg::Metadata& table);

bool MayDeleteFiles(const iceberg::Metadata& table);  // By `gc.enabled`.
// Code::kDenied if it may not, or if it is a copy whose metadata names the original's files.
void CheckMayDeleteFiles(const iceberg::Metadata& table, const iceberg::TableName& name);

// Whether one of `pins` came too late, so that what its reader needs is unknown.
bool PinsExpiredSnapshot(const std::set<int64_t>& pins, const iceberg::Metadata& table);

// A file's name, in parts that are the same however the URL is spelt.
struct Place {
  std::string scheme;  // Empty for a bare path, which may be in any store.
  std::string authority;
  std::string path;
};

Place PlaceOf(std::string_view url);
// Of the path alone, so that two files are more often taken for one than one for two.
uint64_t HashOfFile(std::string_view url);

// A set of hashes, in 11 to 22 bytes each.
class HashSet {
 public:
  bool Insert(uint64_t hash);  // False if it was there.
  bool Contains(uint64_t hash) const;

 private:
  size_t SlotOf(uint64_t hash) const;

  std::vector<uint64_t> slots_ = std::vector<uint64_t>(64);  // 0 is an empty one.
  size_t size_ = 0;
  bool has_zero_ = false;
};

// The UUID in a metadata file, as a rule from its first bytes. Throws if it cannot be read.
std::string ReadTableUuid(storage::ObjectStore& store, const storage::ObjectInfo& file);

void DeleteFile(storage::ObjectStore& store, const std::string& url);  // With Hadoop's checksum.
size_t DeleteThreads(size_t wanted);                                   // 0: the usual number.
void CheckNotStopped(const std::stop_token& stop);

}  // namespace tarn::maintenance
