#pragma once

#include <strings.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

// Columns that are kept in folders' names, as in `year=2026/`.
namespace tarn::files {

struct InAnyCase {
  bool operator()(const std::string& left, const std::string& right) const {
    return strcasecmp(left.c_str(), right.c_str()) < 0;
  }
};
using PathValues =
    std::map<std::string, std::optional<std::string>, InAnyCase>;  // Absent for NULL.

// Of the folders in `url` up to its last slash. Code::kInvalid if two give one name different
// values.
PathValues ParseFolders(std::string_view url);
std::string FolderFor(std::string_view name,
                      std::optional<std::string_view> value);  // With a slash.

// A % that starts no escape stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace tarn::files
