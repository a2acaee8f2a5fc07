#pragma once

#include <string>
#include <string_view>

namespace tarn::source::mysql {

// A binary JSON value as the server prints it, after the changes `diffs` of a partial update.
// Throws Code::kCorrupt, or Code::kConflict if a change does not fit the value.
std::string JsonText(std::string_view binary, std::string_view diffs = {});

}  // namespace tarn::source::mysql
