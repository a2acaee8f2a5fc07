#pragma once

#include <set>
#include <string>
#include <vector>

#include "rest/call.h"

// Names as the protocol has them, and the lake's rules for them. The levels of a namespace are
// joined by dots. The tables of a DataLakeCatalog database are absent here.
namespace tarn::rest {

// Each is Code::kInvalid for what can be no name.
std::string CheckedName(const std::string& name);
std::string JoinLevels(const std::vector<std::string>& levels);
std::string ParseSpace(const std::string& text);  // From a URL.
TableName ReadIdentifier(const Json& object, const char* key);

std::set<std::string> StoredSpaces(const catalog::Lake& lake);  // Those that SQL shows.
// The same, and those that only hold others.
std::set<std::string> WithParents(const std::set<std::string>& spaces);

[[noreturn]] void RefuseAbsentSpace(const std::string& space);
[[noreturn]] void RefuseAbsentTable(const TableName& name);

// Grants on one of these are for the system tables, and SQL takes the others for DuckDB's own.
bool IsReservedSpace(const std::string& space);
bool IsOwnSpace(const catalog::Lake& lake, const std::string& space);  // Not of a database.
void CheckSpaceExists(const catalog::Lake& lake, const std::string& space);
bool HasTable(const catalog::Lake& lake, const TableName& name);  // It reads no file.
iceberg::MetadataPtr LoadOrNull(const catalog::Lake& lake, const TableName& name);

void CheckNewSpace(const catalog::Lake& lake, const std::string& space);
// Its namespace exists, and no table, view or linked table has the name, in any case.
void CheckNewTable(const catalog::Lake& lake, const TableName& name);

}  // namespace tarn::rest
