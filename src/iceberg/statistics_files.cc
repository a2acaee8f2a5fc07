#include "iceberg/statistics_files.h"

#include <nlohmann/json.hpp>

#include "iceberg/json_tree.h"

namespace tarn::iceberg {

std::vector<std::string> StatisticsFiles(const Metadata& metadata) {
  std::vector<std::string> files;
  for (const char* member : {"statistics", "partition-statistics"}) {
    const auto stored = metadata.other_fields.find(member);
    if (stored == metadata.other_fields.end()) continue;
    ReadJson(stored->second, [&](const nlohmann::json& entries) {
      for (const auto& entry : entries) {
        files.push_back(entry.at("statistics-path").get<std::string>());
      }
    });
  }
  return files;
}

}  // namespace tarn::iceberg
