#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/table_commit.h"

namespace tarn::sql {

inline constexpr const char* kHidden = "[HIDDEN]";  // Shown in place of a secret.

std::string Join(const std::vector<std::string>& parts, std::string_view separator);

std::string FullName(const iceberg::TableName& name);  // As a statement gives it, with its catalog.

std::optional<int64_t> ParseInteger(std::string_view text);  // Absent unless all of it is one.
// Code::kInvalid, naming `what`, unless `text` is true, false, 1 or 0.
bool ParseFlag(std::string_view what, std::string_view text);

}  // namespace tarn::sql
