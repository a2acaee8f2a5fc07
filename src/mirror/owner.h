#pragma once

#include <string>
#include <vector>

#include "catalog/lake.h"
#include "iceberg/table_commit.h"

namespace tarn::mirror {

// The stored mirrors that write the lake's `table`, or would if it were theirs.
std::vector<std::string> FindClaimants(const catalog::Lake& lake, const iceberg::TableName& table);

}  // namespace tarn::mirror
