#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/random.h"
#include "iceberg/table_commit.h"

namespace tarn::catalog {

// <warehouse>/<namespace>/<table>-<uuid>. The names are shortened, and reduced to characters that
// mean nothing special in a path or a URL.
std::string NewTableLocation(std::string_view warehouse, const iceberg::TableName& table,
                             Random& random);

// A form, ending in a slash, that is the same however the folder's scheme is spelt.
std::string ComparableFolder(std::string_view location);
// For two such forms: true if the folders are the same, or one holds the other.
bool FoldersOverlap(std::string_view left, std::string_view right);

// Whether two locations are one folder, however they are spelt, and through whichever local links.
bool SameFolder(std::string_view left, std::string_view right);
// The folder in which the table now lies, if its metadata file shows that it was copied there.
std::optional<std::string> MovedTo(const iceberg::Metadata& metadata);

}  // namespace tarn::catalog
