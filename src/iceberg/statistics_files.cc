#include "iceberg/statistics_files.h"

#include <nlohmann/json.hpp>

#include "base/json_integer.h"
#include "iceberg/json_reader.h"

namespace tarn::iceberg {
namespace {

constexpr const char* kMembers[] = {"statistics", "partition-statistics"};

void Replace(Metadata& metadata, const char* member, const std::set<SnapshotId>& snapshots,
             const std::string& added) {
  std::string& stored = metadata.other_fields.try_emplace(member, "[]").first->second;
  nlohmann::json kept = nlohmann::json::array();
  ReadJson(stored, [&](const nlohmann::json& entries) {
    for (const auto& entry : entries) {
      const auto id = json::ValueAs<SnapshotId>(entry.at("snapshot-id"));
      if (!snapshots.contains(id)) kept.push_back(entry);
    }
  });
  if (!added.empty()) ReadJson(added, [&](const nlohmann::json& entry) { kept.push_back(entry); });
  stored = kept.dump();
}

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
    if (metadata.other_fields.contains(member)) Replace(metadata, member, snapshots, "");
  }
}

void ReplaceStatistics(Metadata& metadata, const SetStatistics& update) {
  Replace(metadata, kMembers[update.of_partitions ? 1 : 0], {update.snapshot_id}, update.json);
}

}  // namespace tarn::iceberg
