#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace tarn::db {

// The bytes of a database file that holds what the one at `path` does at one instant, but none of
// the rows of the tables `emptied`. It holds up no writer, and makes no file.
std::string Image(const std::filesystem::path& path, const std::set<std::string>& emptied);

}  // namespace tarn::db
