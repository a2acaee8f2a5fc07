#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::sql {

inline constexpr const char* kHidden = "[HIDDEN]";  // Shown in place of a secret.

std::string Join(const std::vector<std::string>& parts, std::string_view separator);

std::optional<int64_t> ParseInteger(std::string_view text);  // Absent unless all of it is one.
// Code::kInvalid, naming `what`, unless `text` is true, false, 1 or 0.
bool ParseFlag(std::string_view what, std::string_view text);

}  // namespace tarn::sql
