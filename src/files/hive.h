#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

// Columns that are kept in folders' names, as in `year=2026/`.
namespace tarn::files {

using PathValues = std::map<std::string, std::optional<std::string>>;  // Absent for NULL.

// Of the folders in `url` up to its last slash. Of two with one name, the deeper counts.
PathValues ParseFolders(std::string_view url);
std::string FolderFor(std::string_view name,
                      std::optional<std::string_view> value);  // With a slash.

// A % that starts no escape stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace tarn::files
