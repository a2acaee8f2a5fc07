#pragma once

#include <memory>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "catalog/metadata_files.h"
#include "storage/env.h"

// Tables that are found by their folder, with no catalog.
namespace tarn::catalog {

struct FoundTable {
  iceberg::MetadataPtr metadata;
  std::optional<std::string> moved_to;  // As in iceberg::ReadOptions.
};

// `url` is a table's folder, or one metadata file. A folder is looked at afresh on every call, and
// a version hint is never trusted to be current. `cache` may be null. Absent if there is no table.
std::optional<FoundTable> FindTable(const storage::Env& env, const std::string& url,
                                    MetadataFiles* cache);

// Whether `location` is the remote folder `url` without its scheme and bucket, as ClickHouse
// records it. Such a table can be written through a store from storage::Reach().
bool IsFolderInBucket(const std::string& location, const std::string& url);

// A catalog of the one table `name`, which lies, or may be created, in the folder `url`. A commit
// is the conditional write of the next vN.metadata.json. It is Code::kDenied if a catalog owns the
// table, if `url` is a metadata file, or if the table was copied there.
std::unique_ptr<Catalog> OpenFolderCatalog(const storage::Env& env, const TableName& name,
                                           const std::string& url);

}  // namespace tarn::catalog
