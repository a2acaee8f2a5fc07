#include "maintenance/health.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "maintenance/dangling.h"
#include "maintenance/files.h"
#include "maintenance/maintain.h"
#include "maintenance/turns.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

std::string Count(int64_t count, std::string_view noun) {
  return Format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

// A file that a snapshot removed is freed when its parent expires, unless a tag still reaches it.
int64_t EstimateFreed(const iceberg::Metadata& table, const std::vector<iceberg::SnapshotId>& ids) {
  const std::set expired(ids.begin(), ids.end());
  int64_t bytes = 0;
  for (const auto& snapshot : table.snapshots) {
    if (!snapshot->parent_id || !expired.contains(*snapshot->parent_id)) continue;
    bytes += std::max<int64_t>(
        iceberg::FindInteger(snapshot->summary, "removed-files-size").value_or(0), 0);
  }
  return bytes;
}

void Measure(const Inventory& inventory, const Census& census, Health& health) {
  const FileSizes sizes = DataFileSizes(inventory.metadata());
  FileCount live;
  int64_t rows = 0;
  int64_t deleted = 0;
  for (size_t i = 0; i < inventory.data().size(); ++i) {
    const table::DataFile& file = inventory.data()[i].file;
    live.Add(file);
    health.small_files += IsSmall(file, sizes) ? 1 : 0;
    rows += file.rows;
    deleted += census.deleted_rows[i];
  }
  for (const iceberg::ManifestEntry& entry : inventory.deletes()) live.Add(entry.file);
  health.data_files = std::ssize(inventory.data());
  health.delete_files = std::ssize(inventory.deletes());
  health.delete_ratio = rows > 0 ? static_cast<double>(deleted) / static_cast<double>(rows) : 0;
  health.snapshots = std::ssize(inventory.metadata().snapshots);
  health.manifests = std::ssize(inventory.manifests());
  health.live_bytes = live.bytes;
}

std::vector<std::string> FindFileFaults(const Inventory& inventory, const Census& census, Pace pace,
                                        Health& health) {
  std::vector<std::string> faults;
  const DataPlan data = PlanData(inventory, census, pace);
  if (data.small_files > 0) {
    faults.push_back(Format("{} slow queries down", Count(data.small_files, "small file")));
  }
  if (data.worn_files > 0) {
    faults.push_back(Format("many rows of {} are deleted", Count(data.worn_files, "file")));
  }
  health.reclaimable_bytes += data.deleted_bytes;

  int64_t to_merge = 0;
  for (const DeleteGroup& group : PlanDeletes(inventory, census, pace, data)) {
    to_merge += std::ssize(group);
  }
  if (to_merge > 0) faults.push_back(Format("{} can be merged", Count(to_merge, "delete file")));
  scan::PositionDeletes deletes(inventory.table().env());
  FileCount dangling;
  for (const auto& file : FindDangling(inventory, {}, deletes, false)) dangling.Add(file);
  if (dangling.files > 0) {
    faults.push_back(Format("no data file needs {}", Count(dangling.files, "delete file")));
  }
  health.reclaimable_bytes += dangling.bytes;

  const auto manifests = PlanManifests(inventory.metadata(), inventory.manifests(), pace);
  if (!manifests.empty()) {
    faults.push_back(Format("{} slow planning down", Count(std::ssize(manifests), "manifest")));
  }
  return faults;
}

}  // namespace

Health Examine(const catalog::Lake& lake, const iceberg::MetadataPtr& table, bool automatic) {
  const Inventory inventory(lake.env, table, std::string(iceberg::kMainBranch));
  const Census census = CensusTaker().Count(inventory);
  Health health;
  Measure(inventory, census, health);

  const std::optional<std::string> job = FindJob(lake, *table);
  const bool tended = automatic && HasRunningJob(lake, *table);
  std::vector<std::string> faults =
      FindFileFaults(inventory, census, tended ? Pace::kBusy : Pace::kSettled, health);
  if (MayDeleteFiles(*table)) {
    const std::vector<iceberg::SnapshotId> expired = ChooseExpired(
        lake, *table, AutomaticExpiry(*table, HasShortHistory(lake, *table), lake.env.clock.Now()));
    if (!expired.empty()) {
      faults.push_back(Format("{} can expire", Count(std::ssize(expired), "old snapshot")));
    }
    health.reclaimable_bytes += EstimateFreed(*table, expired);
  }
  if (faults.empty()) return health;

  for (const std::string& fault : faults)
    health.advice += (health.advice.empty() ? "" : "; ") + fault;
  health.advice += ". ";
  health.advice += tended      ? "The autopilot will see to it"
                   : automatic ? "`tarn run` or CALL system.maintain sees to it"
                               : "CALL system.maintain sees to it";
  if (health.reclaimable_bytes > 0) {
    health.advice += Format(", freeing about {}", FormatBytes(health.reclaimable_bytes));
  }
  health.advice += '.';
  return health;
}

int64_t CountStoredBytes(const catalog::Lake& lake, const iceberg::Metadata& table) {
  const std::set<std::string> folders = {storage::AsFolder(table.location),
                                         storage::AsFolder(table.data_folder()),
                                         storage::AsFolder(table.metadata_folder())};
  int64_t bytes = 0;
  std::string outer;
  for (const std::string& folder : folders) {
    if (!outer.empty() && folder.starts_with(outer)) continue;
    outer = folder;
    lake.env.store.List(folder.substr(0, folder.size() - 1), [&](const storage::ObjectInfo& file) {
      bytes += file.size;
      return true;
    });
  }
  return bytes;
}

}  // namespace tarn::maintenance
