#pragma once

#include <string>
#include <vector>

#include "iceberg/metadata.h"

namespace tarn::iceberg {

// The files of table and partition statistics that other engines have attached to the table.
std::vector<std::string> StatisticsFiles(const Metadata& metadata);

}  // namespace tarn::iceberg
