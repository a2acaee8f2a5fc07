#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/schema.h"

// SQL ignores the case of ASCII letters in names. Lakes and their sources do not.
namespace tarn::engine {

inline constexpr std::string_view kCatalogName = "tarn";
inline constexpr std::string_view kDefaultNamespace = "default";

// The name spelled exactly as `wanted`, or else the only one that differs from it in case alone.
// Throws Code::kInvalid if there are several of those. `kind` is for the message.
std::optional<std::string> ResolveName(std::string_view kind, const std::string& wanted,
                                       const std::vector<std::string>& names);

// What SQL calls each of `fields`. Fields that differ only in case all become `<name>_<field id>`,
// so that no spelling reads one in place of another.
std::vector<std::string> SqlNames(const std::vector<table::Field>& fields);

std::string TypeName(const table::Type& type);  // In DuckDB's SQL.

}  // namespace tarn::engine
