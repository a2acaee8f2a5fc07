#include "maintenance/orphan_guards.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/catalog.h"
#include "catalog/location.h"
#include "catalog/metadata_name.h"
#include "iceberg/json_reader.h"
#include "maintenance/files.h"
#include "storage/url.h"
#include "table/data_file.h"

namespace tarn::maintenance {
namespace {

using iceberg::Metadata;

// As a mirror stores them: see docs/protocol.md.
constexpr const char* kRangePrefix = "range/";

// Through any local links.
std::string RealFolder(const std::string& folder) {
  std::string comparable = catalog::ComparableFolder(folder);
  if (!comparable.starts_with('/')) return comparable;
  std::error_code failure;
  const std::filesystem::path real = std::filesystem::weakly_canonical(comparable, failure);
  return failure ? comparable : catalog::ComparableFolder(real.native());
}

std::vector<std::string> FoldersOf(const Metadata& table) {
  return {RealFolder(table.location), RealFolder(table.data_folder()),
          RealFolder(table.metadata_folder())};
}

// A commit that failed leaves the next version under a name of its own, but none after that.
bool IsLater(const std::string& file, const Metadata& table) {
  const auto found = catalog::ParseMetadataName(file);
  const auto current = catalog::ParseMetadataName(table.file);
  return found && current && found->version && current->version &&
         *found->version > *current->version + (found->unique ? 1 : 0);
}

void CheckOneIsOwn(storage::ObjectStore& store, const Metadata& table,
                   const storage::ObjectInfo& file, const std::set<std::string>& own_folders) {
  std::string uuid;
  try {
    uuid = ReadTableUuid(store, file);
  } catch (const Error& error) {
    if (error.code() == Code::kNotFound) return;
    if (error.code() != Code::kCorrupt && error.code() != Code::kUnsupported) throw;
    throw Error(Code::kDenied, "{} may be another table's, and cannot be read ({}); move it away",
                file.url, error.what());
  }
  if (uuid != table.uuid && !uuid.empty()) {
    throw Error(Code::kDenied, "{} belongs to another table, with the UUID {}; move that one away",
                file.url, uuid);
  }
  if (!own_folders.contains(RealFolder(std::string(catalog::ParentFolder(file.url))))) {
    throw Error(Code::kDenied, "{} seems to belong to a copy of the table; move that away",
                file.url);
  }
  if (IsLater(file.url, table)) {
    throw Error(Code::kDenied,
                "{} is later than the catalog's version {}, so something else may write the table; "
                "register the latest version, or delete the later ones",
                file.url, table.file);
  }
}

}  // namespace

void CheckFolderIsOwn(const catalog::Lake& lake, const iceberg::TableName& name,
                      const Metadata& table, const std::string& folder, bool force) {
  if (storage::IsInTableBucket(folder)) {
    throw Error(Code::kUnsupported, "S3 Tables lists no files, and removes its own orphans");
  }
  const std::string real = RealFolder(folder);
  const auto holds_it = [&](const std::string& own) { return real.starts_with(own); };
  const auto overlaps = [&](const std::string& its) { return catalog::FoldersOverlap(real, its); };
  if (!force && std::ranges::none_of(FoldersOf(table), holds_it)) {
    throw Error(Code::kDenied,
                "{} is outside the table's folders; give force => true if it holds nothing else",
                folder);
  }
  for (const iceberg::TableName& other : lake.catalog.CurrentView()->AllTables()) {
    if (other == name) continue;
    iceberg::MetadataPtr metadata;
    try {
      metadata = lake.catalog.Load(other);
    } catch (const Error& error) {
      // The catalog keeps locations apart, so one damaged table need not stop all cleaning.
      if (error.code() == Code::kCancelled || !holds_it(RealFolder(table.location))) throw;
    }
    if (metadata && std::ranges::any_of(FoldersOf(*metadata), overlaps)) {
      throw Error(Code::kDenied, "table {} keeps files in {} too; give each its own folders",
                  iceberg::ToString(other), folder);
    }
  }
}

void CheckMetadataIsOwn(storage::ObjectStore& store, const Metadata& table,
                        const std::vector<storage::ObjectInfo>& files) {
  std::set<std::string> spelt = {table.location + "/metadata", table.metadata_folder()};
  for (const auto& entry : table.metadata_log) spelt.emplace(catalog::ParentFolder(entry.file));
  std::set<std::string> folders;
  for (const std::string& folder : spelt) folders.insert(RealFolder(folder));
  ParallelFor(files.size(), kIoThreads,
              [&](size_t i) { CheckOneIsOwn(store, table, files[i], folders); });
}

std::vector<std::string> UnshownFiles(const catalog::Lake& lake) {
  std::vector<std::string> urls;
  for (const state::Job& job : lake.state.ListJobs(kMirrorKind)) {
    for (const auto& [key, range] : lake.state.Read(job.key, kRangePrefix)) {
      iceberg::ReadJson(range, [&](const nlohmann::json& json) {
        for (const nlohmann::json& file : json.at("files")) {
          urls.push_back(table::ParseDataFile(file.get<std::string>()).path);
        }
      });
    }
  }
  return urls;
}

}  // namespace tarn::maintenance
