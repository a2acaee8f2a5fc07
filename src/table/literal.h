#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace tarn::table {

struct Type;

__extension__ using Int128 = __int128;

// One value that is not nested; its Type is known from elsewhere. monostate is NULL. int64_t holds
// int, long, date, time and timestamps; double holds float too; Int128 is a decimal's unscaled
// value; std::string holds string, binary, fixed and a UUID's 16 bytes.
using Literal = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

inline bool IsNull(const Literal& value) { return value.index() == 0; }
bool IsNaN(const Literal& value);

bool IsUtf8(std::string_view bytes);

// For two values of one type, neither NULL. Bytes compare unsigned; -0.0 is below 0.0; NaN is last.
std::strong_ordering Compare(const Literal& left, const Literal& right);

// Iceberg's single-value binary form, which bounds use.
std::string ToBytes(const Literal& value, const Type& type);
// Accepts the narrower form of a promoted column. NULL if `bytes` is no value of `type`.
Literal FromBytes(std::string_view bytes, const Type& type);

}  // namespace tarn::table
