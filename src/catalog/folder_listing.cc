#include "catalog/folder_listing.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace tarn::catalog {

using iceberg::MetadataPtr;

FolderListing::FolderListing(storage::ObjectStore& store, std::string folder, MetadataFiles* cache)
    : store_(store), folder_(std::move(folder)), cache_(cache) {
  store.List(folder_, [&](const storage::ObjectInfo& info) {
    if (info.url.find('/', folder_.size() + 1) != std::string::npos) return true;
    if (const auto name = ParseMetadataName(info.url)) files_.push_back({info, *name});
    has_hint_ |= FileName(info.url) == kVersionHint;
    return true;
  });
  std::ranges::sort(files_, {}, [](const File& file) -> const auto& { return file.info.url; });
}

int64_t FolderListing::HighestVersion() const {
  int64_t highest = 0;
  for (const File& file : files_) highest = std::max(highest, file.name.version.value_or(0));
  return highest;
}

// A table that has moved into a catalog, or out of one, has two series of numbers.
MetadataPtr FolderListing::Current() const {
  if (files_.empty()) return nullptr;
  Files candidates;
  for (const bool unique : {false, true}) {
    if (const File* file = Highest(unique)) candidates.push_back(file);
  }
  const bool numbered = !candidates.empty();
  for (const File& file : files_) {
    if (!file.name.version && (file.name.unique || !numbered)) candidates.push_back(&file);
  }
  const File& chosen = Latest(candidates);
  MetadataPtr current = Read(chosen);
  CheckOtherTables(chosen, *current);
  return current;
}

MetadataPtr FolderListing::Read(const File& file) const {
  if (cache_ != nullptr) return cache_->Read(store_, file.info);
  const std::string& url = file.info.url;
  return std::make_shared<iceberg::Metadata>(iceberg::ParseMetadata(store_.Get(url), url));
}

const FolderListing::File* FolderListing::Highest(bool unique) const {
  Files highest;
  for (const File& file : files_) {
    if (!file.name.version || file.name.unique != unique) continue;
    if (!highest.empty() && highest.front()->name.version < file.name.version) highest.clear();
    if (highest.empty() || highest.front()->name.version == file.name.version) {
      highest.push_back(&file);
    }
  }
  if (highest.size() < 2) return highest.empty() ? nullptr : highest.front();
  if (const File* hinted = Hinted(highest)) return hinted;
  ThrowUnclear(*highest[0], *highest[1], "have one number, so one of them was never committed");
}

// Some writers put a file's name in the hint, rather than its number.
const FolderListing::File* FolderListing::Hinted(const Files& candidates) const {
  if (!has_hint_) return nullptr;
  std::string hint = store_.Get(Format("{}/{}", folder_, kVersionHint));
  hint.erase(hint.find_last_not_of(" \r\n") + 1);
  const auto named = std::ranges::find_if(candidates, [&](const File* file) {
    const std::string_view name = FileName(file->info.url);
    return name == hint || name == hint + ".metadata.json";
  });
  return named == candidates.end() ? nullptr : *named;
}

const FolderListing::File& FolderListing::Latest(const Files& candidates) const {
  const File* latest = candidates.front();
  if (candidates.size() == 1) return *latest;
  MetadataPtr newest = Read(*latest);
  for (size_t i = 1; i < candidates.size(); ++i) {
    const MetadataPtr other = Read(*candidates[i]);
    const auto age = [](const MetadataPtr& metadata) {
      return std::pair(metadata->last_updated_ms, metadata->metadata_log.size());
    };
    if (age(other) <= age(newest)) continue;
    latest = candidates[i];
    newest = other;
  }
  return *latest;
}

// A table that was dropped without its files leaves them beside its successor's. Reading every
// file would be slow, so this reads two that the current version does not descend from: the one
// written last, and the highest whose number is used twice.
void FolderListing::CheckOtherTables(const File& chosen, const iceberg::Metadata& current) const {
  std::set<std::string_view> known{FileName(chosen.info.url)};
  for (const auto& entry : current.metadata_log) known.insert(FileName(entry.file));
  std::map<std::optional<int64_t>, int> uses;
  for (const File& file : files_) ++uses[file.name.version];
  const File* newest = nullptr;
  const File* twin = nullptr;
  for (const File& file : files_) {
    if (!file.name.version || known.contains(FileName(file.info.url))) continue;
    // A writer that numbers files without a UUID cannot start again beside the old ones.
    if (!file.name.unique && !chosen.name.unique) continue;
    if (file.info.modified >= (newest != nullptr ? newest : &chosen)->info.modified) newest = &file;
    if (uses[file.name.version] > 1 &&
        (twin == nullptr || twin->name.version < file.name.version)) {
      twin = &file;
    }
  }
  for (const File* file : std::set{newest, twin}) {
    if (file == nullptr) continue;
    const MetadataPtr other = Read(*file);
    if (other->uuid == current.uuid) continue;
    if (other->last_updated_ms >= current.last_updated_ms) {
      ThrowUnclear(chosen, *file, "belong to different tables");
    }
    log::Notice(Format("{} also holds an older table, of which {} is a version; reading {}",
                       folder_, FileName(file->info.url), FileName(chosen.info.url)));
    return;
  }
}

void FolderListing::ThrowUnclear(const File& one, const File& other, std::string_view why) const {
  throw Error(Code::kInvalid,
              "cannot tell which table version in {} is current: {} and {} {}; give the URL of the "
              "metadata file that the table's catalog names",
              folder_, FileName(one.info.url), FileName(other.info.url), why);
}

}  // namespace tarn::catalog
