#include "iceberg/file_search.h"

#include <utility>

namespace tarn::iceberg {

FoundFiles FindDataFiles(const ManifestReader& reader, const std::vector<ManifestFile>& manifests,
                         const std::set<std::string>& paths, const PartitionSet& likely) {
  const EntryFilter wanted{
      .keep = [&](const table::DataFile& file) { return paths.contains(file.path); },
      .only_live = true};
  FoundFiles found;
  for (const bool first_look : {true, false}) {
    if (found.entries.size() == paths.size()) break;
    std::vector<ManifestFile> chosen;
    for (const ManifestFile& manifest : manifests) {
      if (manifest.deletes || likely.MayBeIn(manifest, reader.metadata()) != first_look) continue;
      chosen.push_back(manifest);
    }
    std::vector<std::vector<ManifestEntry>> entries = reader.Collect(chosen, wanted);
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (!entries[i].empty()) found.manifests.insert(chosen[i].path);
      for (ManifestEntry& entry : entries[i]) {
        std::string path = entry.file.path;
        found.entries.emplace(std::move(path), std::move(entry));
      }
    }
  }
  return found;
}

}  // namespace tarn::iceberg
