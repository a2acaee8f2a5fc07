#pragma once

#include <string>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/table_commit.h"
#include "storage/object_store.h"

// Reasons for which a file that a table does not reach may yet be needed.
namespace tarn::maintenance {

// Code::kDenied if another of the lake's tables keeps files in `folder`, or if that is outside the
// table's own folders and there is no `force`.
void CheckFolderIsOwn(const catalog::Lake& lake, const iceberg::TableName& name,
                      const iceberg::Metadata& table, const std::string& folder, bool force);

// Code::kDenied if one of these metadata files is unreadable, another table's, a copy's, or later
// than `table`, which was loaded after they were listed.
void CheckMetadataIsOwn(storage::ObjectStore& store, const iceberg::Metadata& table,
                        const std::vector<storage::ObjectInfo>& files);

// The files of copies that mirrors, running or not, have yet to show.
std::vector<std::string> UnshownFiles(const catalog::Lake& lake);

}  // namespace tarn::maintenance
