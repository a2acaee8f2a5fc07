#include "maintenance/reach.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/parallel.h"
#include "iceberg/statistics_files.h"
#include "maintenance/file_walk.h"

namespace tarn::maintenance {
namespace {

using Hashes = std::shared_ptr<const std::vector<uint64_t>>;

constexpr size_t kMaxRememberedBytes = size_t{64} << 20;
constexpr size_t kEntryBytes = 128;  // Roughly, beyond its hashes.

uint64_t KeyOf(const iceberg::Snapshot& snapshot) {
  return HashOfFile(snapshot.manifest_list) ^ static_cast<uint64_t>(snapshot.id);
}

}  // namespace

// What a table's lists and manifests name. These files never change.
struct Reach::Known {
  struct Manifest {
    std::shared_ptr<const iceberg::ManifestFile> unread;
    Hashes files;  // Once it is read.
  };

  size_t SizeBytes() const {
    size_t bytes = 0;
    for (const auto& [key, list] : lists) bytes += kEntryBytes + (list->size() * sizeof key);
    for (const auto& [key, manifest] : manifests) {
      bytes +=
          kEntryBytes + (manifest.files ? manifest.files->size() * sizeof key
                                        : sizeof *manifest.unread + manifest.unread->path.size());
    }
    return bytes;
  }

  std::unordered_map<uint64_t, Hashes> lists;
  std::unordered_map<uint64_t, Manifest> manifests;  // All that `lists` name.
};

// Tables take turns, so forgetting the one least recently used would forget each just too soon.
class Reach::Memory {
 public:
  static Memory& OfProcess() {
    static Memory memory;
    return memory;
  }

  std::shared_ptr<const Known> Find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = tables_.find(key);
    return found == tables_.end() ? std::make_shared<const Known>() : found->second.first;
  }

  void Put(const std::string& key, std::shared_ptr<const Known> known) {
    const size_t bytes = known->SizeBytes();
    const std::scoped_lock lock(mutex_);
    if (const auto old = tables_.extract(key)) bytes_ -= old.mapped().second;
    if (bytes > kMaxRememberedBytes) return;
    while (bytes_ + bytes > kMaxRememberedBytes) {
      bytes_ -= tables_.extract(tables_.begin()).mapped().second;
    }
    tables_[key] = {std::move(known), bytes};
    bytes_ += bytes;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::pair<std::shared_ptr<const Known>, size_t>> tables_;
  size_t bytes_ = 0;
};

Reach::Reach(const catalog::Lake& lake, iceberg::MetadataPtr table, std::stop_token stop)
    : table_(std::move(table)),
      reader_(lake.env.store, *table_),
      stop_(std::move(stop)),
      memory_key_(Format("{} {} {}", lake.folder.native(), table_->uuid, table_->location)) {
  files_.Insert(HashOfFile(table_->file));
  for (const auto& entry : table_->metadata_log) files_.Insert(HashOfFile(entry.file));
  for (const std::string& file : iceberg::StatisticsFiles(*table_)) files_.Insert(HashOfFile(file));
  for (const auto& snapshot : table_->snapshots) files_.Insert(HashOfFile(snapshot->manifest_list));
}

Reach::~Reach() {
  if (known_) Memory::OfProcess().Put(memory_key_, std::move(known_));
}

bool Reach::HasAboveData(std::string_view url) {
  if (!known_) ReadLists();
  return files_.Contains(HashOfFile(url));
}

bool Reach::Has(std::string_view url) {
  if (!known_) ReadLists();
  const uint64_t hash = HashOfFile(url);
  while (!files_.Contains(hash)) {
    if (unvisited_.empty()) return false;
    ReadNextManifests();
  }
  return true;
}

void Reach::ReadLists() {
  const std::shared_ptr<const Known> old = Memory::OfProcess().Find(memory_key_);
  const auto known = std::make_shared<Known>();
  std::vector<const iceberg::Snapshot*> unread;
  for (const auto& snapshot : table_->snapshots) {
    const auto list = old->lists.find(KeyOf(*snapshot));
    if (list == old->lists.end()) {
      unread.push_back(snapshot.get());
    } else {
      known->lists.insert(*list);
    }
  }
  std::mutex mutex;
  ParallelFor(unread.size(), kIoThreads, [&](size_t i) {
    CheckNotStopped(stop_);
    std::vector<iceberg::ManifestFile> manifests = reader_.AllManifests(unread[i]);
    std::vector<uint64_t> hashes;
    hashes.reserve(manifests.size());
    const std::scoped_lock lock(mutex);
    for (iceberg::ManifestFile& manifest : manifests) {
      const uint64_t hash = hashes.emplace_back(HashOfFile(manifest.path));
      if (old->manifests.contains(hash) || known->manifests.contains(hash)) continue;
      manifest.partitions.reset();
      known->manifests[hash].unread = std::make_shared<iceberg::ManifestFile>(std::move(manifest));
    }
    known->lists[KeyOf(*unread[i])] = std::make_shared<std::vector<uint64_t>>(std::move(hashes));
  });
  HashSet met;
  for (const auto& snapshot : table_->snapshots) {
    for (const uint64_t hash : *known->lists.at(KeyOf(*snapshot))) {
      if (!met.Insert(hash)) continue;
      if (!known->manifests.contains(hash)) known->manifests[hash] = old->manifests.at(hash);
      files_.Insert(hash);
      unvisited_.push_back(hash);
    }
  }
  known_ = known;
}

void Reach::ReadNextManifests() {
  CheckNotStopped(stop_);
  const size_t first = unvisited_.size() - std::min(unvisited_.size(), kIoThreads);
  std::vector<Known::Manifest*> unread;
  for (size_t i = first; i < unvisited_.size(); ++i) {
    Known::Manifest& manifest = known_->manifests.at(unvisited_[i]);
    if (!manifest.files) unread.push_back(&manifest);
  }
  ParallelFor(unread.size(), kIoThreads, [&](size_t i) {
    std::vector<uint64_t> hashes;
    ReadFiles(reader_, *unread[i]->unread, false,
              [&](const table::DataFile& file) { hashes.push_back(HashOfFile(file.path)); });
    hashes.shrink_to_fit();
    *unread[i] = {.files = std::make_shared<std::vector<uint64_t>>(std::move(hashes))};
  });
  for (; unvisited_.size() > first; unvisited_.pop_back()) {
    for (const uint64_t file : *known_->manifests.at(unvisited_.back()).files) files_.Insert(file);
  }
}

}  // namespace tarn::maintenance
