#include "maintenance/purge.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/location.h"
#include "catalog/metadata_name.h"
#include "iceberg/statistics_files.h"
#include "maintenance/file_walk.h"
#include "maintenance/files.h"
#include "state/upkeep.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBatchFiles = 1000;
constexpr size_t kMaxNamedFiles = 5;

void Add(const std::string& url, SomeFiles& files) {
  ++files.count;
  files.first.insert(std::ranges::lower_bound(files.first, url), url);
  if (files.first.size() > kMaxNamedFiles) files.first.pop_back();
}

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
  Purger(const catalog::Lake& lake, const iceberg::Metadata& metadata)
      : store_(lake.env.store), upkeep_(lake.state.upkeep()), metadata_(metadata) {}

  // Files go before those that name them, so a purge that is cut short can be done again.
  Remains Run() {
    const FileWalk walk{
        .visit = [&](TableFile&& file) { Delete(std::move(file)); },
        .unreadable = [&](const std::string& url, const Error& error) { Fail(url, error); },
        .removed_files_too = true};
    walk.Run(iceberg::ManifestReader(store_, metadata_), metadata_.snapshots);
    Try(metadata_.file, [&] {
      for (const std::string& url : iceberg::StatisticsFiles(metadata_)) {
        Delete({FileKind::kStatistics, url});
      }
    });
    DeleteDoomed();
    for (const auto& entry : metadata_.metadata_log) DeleteMetadata(entry.file);
    Try(metadata_.metadata_folder(), [&] { DeleteUnloggedMetadata(); });
    Flush();
    DeleteMetadata(metadata_.file);
    Flush();
    Try(metadata_.location, [&] { LookAgain(); });
    upkeep_.ForgetTable(UpkeepKey(metadata_));
    return std::move(remains_);
  }

 private:
  void DeleteDoomed() {
    for (;;) {
      std::vector<std::string> urls;
      for (auto& file : upkeep_.ListDoomed(UpkeepKey(metadata_), Instant::max(), kBatchFiles)) {
        Delete({.url = file.url});
        urls.push_back(std::move(file.url));
      }
      if (urls.empty()) return;
      Flush();
      upkeep_.ForgetDoomed(urls);
    }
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
    ParallelFor(files.size(), kIoThreads, [&](size_t i) {
      Try(files[i].url,
          [&] { own[i] = ReadTableUuid(store_, files[i]) == metadata_.uuid ? 1 : 0; });
    });
    for (size_t i = 0; i < files.size(); ++i) {
      if (own[i] != 0) DeleteMetadata(files[i].url);
    }
  }

  // A table that has ever had no catalog has a version hint.
  void DeleteMetadata(const std::string& file) {
    Delete({FileKind::kMetadata, file});
    if (const auto name = catalog::ParseMetadataName(file); name && !name->unique) {
      Delete({FileKind::kMetadata,
              Format("{}/{}", catalog::ParentFolder(file), catalog::kVersionHint)});
    }
  }

  // Only hashes are kept, to bound memory. A collision would leave a file behind, no more.
  void Delete(TableFile file) {
    if (met_.Insert(HashOfFile(file.url))) batch_.push_back(std::move(file));
    if (batch_.size() >= kBatchFiles) Flush();
  }

  void Flush() {
    std::vector<TableFile> files = std::exchange(batch_, {});
    RemoveInOrder(files, kIoThreads, [&](const TableFile& file) {
      Try(file.url, [&] { DeleteFile(store_, file.url); });
    });
  }

  // A store may report success and keep the object. Folders outside the location may be shared.
  void LookAgain() {
    const auto look = [&](const std::string& folder, bool own_folder) {
      store_.List(folder, [&](const storage::ObjectInfo& file) {
        const uint64_t hash = HashOfFile(file.url);
        if (met_.Contains(hash)) {
          if (failed_.Insert(hash)) Add(file.url, remains_.own);
        } else if (own_folder && !failed_.Contains(hash)) {
          Add(file.url, remains_.others);
        }
        return true;
      });
    };
    look(metadata_.location, true);
    const std::string home = catalog::ComparableFolder(metadata_.location);
    for (const std::string& folder : {metadata_.data_folder(), metadata_.metadata_folder()}) {
      if (!catalog::ComparableFolder(folder).starts_with(home)) look(folder, false);
    }
    const storage::Url url = storage::ParseUrl(metadata_.location);
    if (url.kind == storage::Url::Kind::kLocal) RemoveEmptyFolders(url.key);
  }

  void Try(const std::string& url, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() == Code::kCancelled) throw;
      Fail(url, error);
    }
  }

  // A file that is gone already is no failure.
  void Fail(const std::string& url, const Error& error) {
    if (error.code() == Code::kNotFound) return;
    const std::scoped_lock lock(mutex_);
    if (failed_.Insert(HashOfFile(url))) Add(url, remains_.own);
  }

  storage::ObjectStore& store_;
  state::Upkeep& upkeep_;
  const iceberg::Metadata& metadata_;
  HashSet met_;
  std::vector<TableFile> batch_;
  std::mutex mutex_;
  HashSet failed_;
  Remains remains_;
};

}  // namespace

Remains Purge(const catalog::Lake& lake, const iceberg::Metadata& metadata) {
  // So that DeleteDueFiles() does not forget the dropped table's files first.
  const auto pin = lake.state.upkeep().Pin(UpkeepKey(metadata), state::kEverySnapshot);
  return Purger(lake, metadata).Run();
}

void CheckMayPurge(const iceberg::Metadata& metadata, const iceberg::TableName& table) {
  if (MayDeleteFiles(metadata)) return;
  throw Error(
      Code::kDenied,
      "table {} sets gc.enabled to false, so its files may belong to other tables too; drop "
      "it without PURGE, or set gc.enabled to true",
      iceberg::ToString(table));
}

}  // namespace tarn::maintenance
