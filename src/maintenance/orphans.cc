#include "maintenance/orphans.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/metadata_name.h"
#include "iceberg/statistics_files.h"
#include "maintenance/doomed.h"
#include "maintenance/files.h"
#include "maintenance/orphan_guards.h"
#include "maintenance/reach.h"
#include "maintenance/turns.h"
#include "storage/url.h"

namespace tarn::maintenance {
namespace {

using namespace std::chrono_literals;
using iceberg::Metadata;
using iceberg::MetadataPtr;
using storage::ObjectInfo;

constexpr Duration kDefaultAge = 72h;
constexpr Duration kSafeAge = 24h;
constexpr Duration kClockSkew = 1min;  // Between this machine and the store.
constexpr int kMaxAttempts = 3;

// Hadoop's engines pass over such names, and other formats keep their logs under them.
bool IsHidden(std::string_view relative_path) {
  const std::string_view name = catalog::FileName(relative_path);
  for (const auto piece : std::views::split(relative_path, '/')) {
    const std::string_view part(piece.begin(), piece.end());
    const bool partition = part.data() != name.data() && part.find('=') != std::string_view::npos;
    if ((part.starts_with('_') || part.starts_with('.')) && !partition) return true;
  }
  return name == catalog::kVersionHint;
}

bool IsTableFile(const std::string& url) {
  const std::string name = ToLower(catalog::FileName(url));
  return catalog::ParseMetadataName(url) ||
         std::ranges::any_of(std::array{".parquet", ".orc", ".avro", ".puffin", ".stats"},
                             [&](const char* suffix) { return name.ends_with(suffix); });
}

// Spark's form, in which a key may list several names.
std::string Replace(const std::string& name, const std::map<std::string, std::string>& equals) {
  for (const auto& [names, value] : equals) {
    for (const auto piece : std::views::split(names, ',')) {
      if (Trim(std::string_view(piece.begin(), piece.end())) == name)
        return std::string(Trim(value));
    }
  }
  return name;
}

// One listing of a folder, and what is left of it once all that is needed has been struck off.
class Search {
 public:
  Search(const catalog::Lake& lake, const iceberg::TableName& name, MetadataPtr first,
         const OrphanOptions& options)
      : lake_(lake),
        name_(name),
        options_(options),
        first_(std::move(first)),
        reached_at_first_(lake, first_, options.stop),
        folder_url_(options.location.value_or(first_->location)),
        folder_(Locate(storage::AsFolder(folder_url_))),
        cutoff_(options.older_than.value_or(lake.env.clock.Now() - kDefaultAge)) {}

  // A writer's files are in the journal or under a pin until the table has them, so the table is
  // loaded last. An expiry's files are in the table until they are doomed, so that list comes
  // later.
  OrphanResult Run() {
    CheckFolderIsOwn(lake_, name_, *first_, folder_url_, options_.force);
    List();
    state::Upkeep& upkeep = lake_.state.upkeep();
    const std::vector<std::string> unshown = UnshownFiles(lake_);
    const std::set<int64_t> pins = upkeep.ListPins(UpkeepKey(*first_));
    const MetadataPtr table = Reload();
    SpareWriters(*table, pins);
    StrikeOffTable(*table);
    AwaitExpiries(lake_, *table, options_.stop);
    for (const auto& file : upkeep.ListDoomed(UpkeepKey(*table), Instant::max(), SIZE_MAX)) {
      StrikeOff(file.url);
    }
    for (const std::string& url : unshown) StrikeOff(url);
    return Conclude(*table);
  }

 private:
  struct Suspect {
    ObjectInfo file;
    std::string path;
  };

  Place Locate(std::string_view url) const {
    Place place = PlaceOf(url);
    place.scheme = Replace(place.scheme, options_.equal_schemes);
    if (place.scheme == "s3a" || place.scheme == "s3n") place.scheme = "s3";
    place.authority = Replace(place.authority, options_.equal_authorities);
    return place;
  }

  bool InSameStore(const Place& place) const {
    const auto scheme = [](const Place& of) { return of.scheme.empty() ? "file" : of.scheme; };
    return scheme(place) == scheme(folder_) && place.authority == folder_.authority;
  }

  void List() {
    if (options_.listing) {
      for (const ObjectInfo& file : *options_.listing) Consider(file);
      return;
    }
    lake_.env.store.List(folder_url_, [&](const ObjectInfo& file) {
      Consider(file);
      return true;
    });
  }

  // Of the files that the table reached before the listing, only hashes are kept.
  void Consider(const ObjectInfo& file) {
    CheckNotStopped(options_.stop);
    Place place = Locate(file.url);
    if (!InSameStore(place) || !place.path.starts_with(folder_.path) || place.path.ends_with('/')) {
      return;
    }
    if (!listed_.Insert(HashOfFile(file.url))) return;
    const bool may_mismatch = options_.prefix_mismatch == PrefixMismatch::kDelete;
    if (!may_mismatch && reached_at_first_.Has(file.url)) return;
    suspects_.emplace(catalog::FileName(file.url), Suspect{file, std::move(place.path)});
  }

  MetadataPtr Reload() const {
    MetadataPtr table = lake_.catalog.Load(name_);
    if (!table || UpkeepKey(*table) != UpkeepKey(*first_)) {
      throw Error(Code::kConflict, "it was dropped or renamed meanwhile");
    }
    CheckMayDeleteFiles(*table, name_);
    return table;
  }

  void SpareSince(Instant time, const std::string& why) {
    if (time >= cutoff_) return;
    cutoff_ = time;
    caution_ = Format("files of {} from {:%F %T} UTC on are kept: {}", iceberg::ToString(name_),
                      std::chrono::floor<std::chrono::seconds>(time), why);
  }

  // A statement or a compaction writes its files after the snapshot that it has pinned.
  void SpareWriters(const Metadata& table, const std::set<int64_t>& pins) {
    if (PinsExpiredSnapshot(pins, table)) {
      throw Error(Code::kUnavailable,
                  "a running query reads a snapshot that has expired; try again when it has ended");
    }
    for (const int64_t id : pins) {
      const iceberg::Snapshot* snapshot = table.FindSnapshot(iceberg::SnapshotId{id});
      if (snapshot == nullptr) continue;
      const std::chrono::milliseconds time(
          std::clamp<int64_t>(snapshot->timestamp_ms, 0, INT64_MAX / 1000));
      SpareSince(Instant(time) - kClockSkew, "a running statement may have written them");
    }
    if (HasRunningJob(lake_, table)) {
      SpareSince(lake_.env.clock.Now() - kSafeAge,
                 "its mirror is running, and may yet commit them");
    }
  }

  void StrikeOffTable(const Metadata& table) {
    const auto visit = [&](TableFile&& file) {
      CheckListed(file.url);
      StrikeOff(file.url);
    };
    FileWalk{.visit = visit, .stop = options_.stop}.Run(
        iceberg::ManifestReader(lake_.env.store, table), table.snapshots);
    for (const std::string& url : iceberg::StatisticsFiles(table)) StrikeOff(url);
    for (const auto& entry : table.metadata_log) StrikeOff(entry.file);
    StrikeOff(table.file);
  }

  // A listing that misses a live file may be showing it under another name.
  void CheckListed(const std::string& url) {
    const Place place = Locate(url);
    if (options_.listing || !InSameStore(place) || !place.path.starts_with(folder_.path) ||
        listed_.Contains(HashOfFile(url)) || !reached_at_first_.Has(url)) {
      return;
    }
    throw Error(Code::kCorrupt,
                "it needs {}, which the listing of {} lacks; restore that file, or expire the "
                "snapshots that name it",
                url, folder_url_);
  }

  void StrikeOff(const std::string& url) {
    const Place place = Locate(url);
    if (!InSameStore(place) && !place.scheme.empty() && listed_.Contains(HashOfFile(url))) {
      if (options_.prefix_mismatch == PrefixMismatch::kDelete) return;
      if (options_.prefix_mismatch == PrefixMismatch::kError) RefuseMismatch(url, folder_url_);
    }
    auto [at, end] = suspects_.equal_range(std::string(catalog::FileName(url)));
    while (at != end) {
      const bool same = at->second.path == place.path || IsAlias(url, at->second.file.url);
      at = same ? suspects_.erase(at) : std::next(at);
    }
  }

  // For two paths with one file name. The suspect is another file only if both can be seen.
  bool IsAlias(const std::string& needed, const std::string& suspect) const {
    const Place place = PlaceOf(needed);
    std::error_code unknown;
    if (InSameStore(place) && (place.scheme.empty() || place.scheme == "file") &&
        std::filesystem::equivalent(place.path, PlaceOf(suspect).path, unknown)) {
      return true;
    }
    if (listed_.Contains(HashOfFile(needed))) return false;
    try {
      lake_.env.store.Stat(needed);
      return false;
    } catch (const Error& error) {
      if (error.code() == Code::kUnavailable || error.code() == Code::kCancelled) throw;
    }
    if (options_.prefix_mismatch == PrefixMismatch::kError) RefuseMismatch(needed, suspect);
    return options_.prefix_mismatch == PrefixMismatch::kIgnore;
  }

  [[noreturn]] static void RefuseMismatch(const std::string& needed, const std::string& listed) {
    throw Error(Code::kDenied,
                "it names {}, which may be the file that is listed at {}; give equal_schemes or "
                "equal_authorities if they are one, or else prefix_mismatch_mode",
                needed, listed);
  }

  OrphanResult Conclude(const Metadata& table) const {
    OrphanResult result{.caution = caution_};
    std::vector<ObjectInfo> metadata;
    for (const auto& [name, suspect] : suspects_) {
      const ObjectInfo& file = suspect.file;
      if (IsHidden(std::string_view(suspect.path).substr(folder_.path.size()))) continue;
      if (catalog::ParseMetadataName(file.url)) metadata.push_back(file);
      if (!options_.include_foreign && !IsTableFile(file.url)) {
        result.foreign.push_back(file);
      } else if (file.modified < cutoff_) {
        result.removed.push_back(file);
      }
    }
    CheckMetadataIsOwn(lake_.env.store, table, metadata);
    std::ranges::sort(result.removed, {}, &ObjectInfo::url);
    std::ranges::sort(result.foreign, {}, &ObjectInfo::url);
    return result;
  }

  const catalog::Lake& lake_;
  const iceberg::TableName& name_;
  const OrphanOptions& options_;
  MetadataPtr first_;  // As it was before the listing.
  Reach reached_at_first_;
  std::string folder_url_;
  Place folder_;  // Its path ends in a slash.
  Instant cutoff_;
  std::string caution_;
  HashSet listed_;
  std::unordered_multimap<std::string, Suspect> suspects_;  // By file name.
};

// An expiry may delete files of the version that a search has loaded.
OrphanResult FindOrphans(const catalog::Lake& lake, const iceberg::TableName& name,
                         const OrphanOptions& options) {
  for (int attempt = 1;; ++attempt) {
    const MetadataPtr table = lake.catalog.Load(name);
    if (!table) throw Error(Code::kNotFound, "there is no table {}", iceberg::ToString(name));
    CheckMayDeleteFiles(*table, name);
    try {
      return Search(lake, name, table, options).Run();
    } catch (const Error& error) {
      if (error.code() == Code::kNotFound && attempt < kMaxAttempts) continue;
      throw Error(error.code(), "no orphan of table {} was removed: {}", iceberg::ToString(name),
                  error.what());
    }
  }
}

}  // namespace

OrphanResult RemoveOrphanFiles(const catalog::Lake& lake, const iceberg::TableName& table,
                               const OrphanOptions& options) {
  if (!options.force && options.older_than &&
      *options.older_than > lake.env.clock.Now() - kSafeAge) {
    throw Error(
        Code::kInvalid,
        "older_than is less than 24 hours ago, and a writer may yet commit files that young; "
        "give an earlier time, or force => true if nothing is writing {}",
        iceberg::ToString(table));
  }
  OrphanResult result = FindOrphans(lake, table, options);
  if (options.dry_run) return result;
  ParallelFor(result.removed.size(), DeleteThreads(options.max_concurrent_deletes), [&](size_t i) {
    CheckNotStopped(options.stop);
    DeleteFile(lake.env.store, result.removed[i].url);
  });
  return result;
}

}  // namespace tarn::maintenance
