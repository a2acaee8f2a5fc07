#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dialect/commands.h"
#include "sql/address.h"

// ClickHouse's forms of the arguments of s3(), gcs(), azureBlobStorage() and file(), and of the
// engines with those names. Functions are named in lower case.
namespace tarn::sql {

std::vector<std::string> FileKeys(
    const std::string& function);  // The names that arguments may have.

// Those with no name, and the rest.
std::pair<std::vector<std::string>, Values> SplitArguments(
    const std::vector<dialect::EngineArgument>& all);

// An `engine` takes no structure. Errors quote no argument that could be a key.
Address ParseFileAddress(const std::string& function, bool engine,
                         std::vector<std::string> arguments, Values named,
                         const std::vector<std::string>& collections);

bool HoldsKeys(const std::string& function, const std::vector<std::string>& arguments);

}  // namespace tarn::sql
