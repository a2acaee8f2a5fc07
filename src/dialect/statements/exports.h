#pragma once

#include <string>
#include <vector>

#include "dialect/statements/reader.h"

// What CREATE TABLE … ENGINE = S3 shares with INSERT INTO FUNCTION.
namespace tarn::dialect {

std::vector<EngineArgument> ReadFileArguments(Reader& in);  // With their parentheses.
std::vector<std::string> ReadPartitionKeys(Reader& in);     // What follows PARTITION BY.

}  // namespace tarn::dialect
