#include "maintenance/purge.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/metadata_name.h"
#include "iceberg/manifest_list.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/statistics_files.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBatchFiles = 1000;
constexpr int64_t kHeadBytes = 1024;  // Writers put the table's UUID near the start.

void RemoveEmptyFolders(const fs::path& folder) {
  std::error_code failure;
  if (!fs::is_directory(fs::symlink_status(folder, failure))) return;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    RemoveEmptyFolders(entry->path());
  }
  fs::remove(folder, failure);  // It fails, as it should, unless the folder is empty.
}

class Purger {
 public:
  Purger(storage::ObjectStore& store, const iceberg::Metadata& metadata)
      : store_(store), metadata_(metadata), reader_(store, metadata) {}

  // Files go before those that name them, so a purge that is cut short can be done again.
  std::vector<std::string> Run() {
    for (const auto& snapshot : metadata_.snapshots) DeleteSnapshot(*snapshot);
    Try(metadata_.file, [&] {
      for (const std::string& file : iceberg::StatisticsFiles(metadata_)) Delete(file);
    });
    for (const iceberg::MetadataLogEntry& entry : metadata_.metadata_log)
      DeleteMetadata(entry.file);
    Try(metadata_.metadata_folder(), [&] { DeleteUnloggedMetadata(); });
    Flush();
    DeleteMetadata(metadata_.file);
    Flush();
    Try(metadata_.location, [&] {
      const storage::Url url = storage::ParseUrl(metadata_.location);
      if (url.kind == storage::Url::Kind::kLocal) RemoveEmptyFolders(url.key);
    });
    std::ranges::sort(failed_);
    return std::move(failed_);
  }

 private:
  void DeleteSnapshot(const iceberg::Snapshot& snapshot) {
    const std::string& list = snapshot.manifest_list;
    std::vector<iceberg::ManifestFile> manifests;
    const bool read = Try(list.empty() ? metadata_.file : list, [&] {
      manifests = list.empty() ? reader_.LiveManifests(&snapshot)
                               : iceberg::DecodeManifestList(store_.Get(reader_.Locate(list)));
    });
    for (const iceberg::ManifestFile& manifest : manifests) {
      if (met_.contains(Hash(manifest.path))) continue;
      const auto visit = [&](const iceberg::ManifestEntry& entry) { Delete(entry.file.path); };
      if (Try(manifest.path, [&] { reader_.Read(manifest, {}, visit); })) {
        Flush();
        Delete(manifest.path);
      }
      met_.insert(Hash(manifest.path));
    }
    if (read && !list.empty()) Delete(list);
  }

  // The log names only the most recent ones. Another table may share the folder.
  void DeleteUnloggedMetadata() {
    if (metadata_.uuid.empty()) return;
    Flush();
    std::vector<storage::ObjectInfo> files;
    store_.List(metadata_.metadata_folder(), [&](const storage::ObjectInfo& file) {
      if (catalog::ParseMetadataName(file.url) &&
          catalog::FileName(file.url) != catalog::FileName(metadata_.file)) {
        files.push_back(file);
      }
      return true;
    });
    std::vector<char> own(files.size());
    ParallelFor(files.size(), kIoThreads,
                [&](size_t i) { Try(files[i].url, [&] { own[i] = IsOwn(files[i]) ? 1 : 0; }); });
    for (size_t i = 0; i < files.size(); ++i) {
      if (own[i] != 0) DeleteMetadata(files[i].url);
    }
  }

  // A table that has ever had no catalog has a version hint.
  void DeleteMetadata(const std::string& file) {
    Delete(file);
    if (const auto name = catalog::ParseMetadataName(file); name && !name->unique) {
      Delete(Format("{}/{}", catalog::ParentFolder(file), catalog::kVersionHint));
    }
  }

  bool IsOwn(const storage::ObjectInfo& file) {
    std::string head(static_cast<size_t>(std::min(file.size, kHeadBytes)), '\0');
    store_.ReadAt(file.url, 0, head);
    std::erase_if(head, [](char c) { return c == ' ' || c == '\n'; });
    constexpr std::string_view kMember = R"("table-uuid":")";
    if (head.find(Format("{}{}\"", kMember, metadata_.uuid)) != std::string::npos) return true;
    return iceberg::ParseMetadata(store_.Get(file.url), file.url).uuid == metadata_.uuid;
  }

  // Only hashes are kept, to bound memory. A collision would leave a file behind, no more.
  static size_t Hash(const std::string& path) { return std::hash<std::string>()(path); }

  void Delete(const std::string& path) {
    if (met_.insert(Hash(path)).second) batch_.push_back(path);
    if (batch_.size() >= kBatchFiles) Flush();
  }

  void Flush() {
    const std::vector<std::string> paths = std::exchange(batch_, {});
    ParallelFor(paths.size(), kIoThreads, [&](size_t i) {
      Try(paths[i], [&] {
        const std::string url = reader_.Locate(paths[i]);
        store_.Delete(url);
        if (const auto checksum = catalog::HadoopChecksumFile(url)) store_.Delete(*checksum);
      });
    });
  }

  // A file that is gone already is no failure.
  bool Try(const std::string& url, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() == Code::kCancelled) throw;
      if (error.code() == Code::kNotFound) return true;
      const std::scoped_lock lock(mutex_);
      failed_.push_back(url);
      return false;
    }
    return true;
  }

  storage::ObjectStore& store_;
  const iceberg::Metadata& metadata_;
  iceberg::ManifestReader reader_;
  std::unordered_set<size_t> met_;
  std::vector<std::string> batch_;
  std::mutex mutex_;
  std::vector<std::string> failed_;
};

}  // namespace

std::vector<std::string> Purge(const storage::Env& env, const iceberg::Metadata& metadata) {
  return Purger(env.store, metadata).Run();
}

void CheckMayPurge(const iceberg::Metadata& metadata, const iceberg::TableName& table) {
  if (ToLower(metadata.Property("gc.enabled").value_or("true")) == "true") return;
  throw Error(
      Code::kDenied,
      "table {} sets gc.enabled to false, so its files may belong to other tables too; drop "
      "it without PURGE, or set gc.enabled to true",
      iceberg::ToString(table));
}

}  // namespace tarn::maintenance
