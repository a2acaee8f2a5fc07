#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "table/schema.h"

// Short bounds for long values. Both take and give a bound in table::ToBytes() form, and leave
// other types than string and binary alone. A string must be valid UTF-8.
namespace tarn::write {

inline constexpr size_t kBoundLength = 16;  // Characters of a string; bytes of a binary.

std::string TruncateLowerBound(std::string_view bound, const table::Type& type,
                               size_t length = kBoundLength);
// Empty if no short value is as great as `bound`.
std::optional<std::string> TruncateUpperBound(std::string_view bound, const table::Type& type,
                                              size_t length = kBoundLength);

}  // namespace tarn::write
