#include "iceberg/statistics_files.h"

#include <nlohmann/json.hpp>

#include "iceberg/json_tree.h"

namespace tarn::iceberg {
namespace {

constexpr const char* kMembers[] = {"statistics", "partition-statistics"};

}  // namespace

std::vector<std::string> StatisticsFiles(const Metadata& metadata) {
  std::vector<std::string> files;
  for (const char* member : kMembers) {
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

void RemoveStatistics(Metadata& metadata, const std::set<SnapshotId>& snapshots) {
  for (const char* member : kMembers) {
    const auto stored = metadata.other_fields.find(member);
    if (stored == metadata.other_fields.end()) continue;
    nlohmann::json kept = nlohmann::json::array();
    ReadJson(stored->second, [&](const nlohmann::json& entries) {
      for (const auto& entry : entries) {
        const SnapshotId id{entry.at("snapshot-id").get<int64_t>()};
        if (!snapshots.contains(id)) kept.push_back(entry);
      }
    });
    stored->second = kept.dump();
  }
}

}  // namespace tarn::iceberg
