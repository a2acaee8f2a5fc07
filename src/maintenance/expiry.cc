#include "maintenance/expiry.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/commit.h"
#include "iceberg/statistics_files.h"
#include "maintenance/doomed.h"
#include "maintenance/expiry_change.h"
#include "maintenance/files.h"
#include "maintenance/reach.h"
#include "maintenance/turns.h"

namespace tarn::maintenance {
namespace {

using iceberg::Metadata;
using iceberg::MetadataPtr;

constexpr size_t kBatchFiles = 2000;
constexpr int kMaxAttempts = 10;

void Count(const TableFile& file, ExpiryResult& result) {
  // In the order of FileKind.
  int64_t* const counts[] = {
      &result.data_files,    &result.position_delete_files, &result.equality_delete_files,
      &result.manifests,     &result.manifest_lists,        &result.statistics_files,
      &result.metadata_files};
  ++*counts[static_cast<size_t>(file.kind)];
  result.bytes += std::clamp<int64_t>(file.size_bytes, 0, INT64_MAX - result.bytes);
}

class Expiry {
 public:
  Expiry(const catalog::Lake& lake, const iceberg::TableName& name, const ExpiryOptions& options)
      : lake_(lake), name_(name), options_(options) {}

  ExpiryResult Run() {
    table_ = lake_.catalog.Load(name_);
    if (!table_) throw Error(Code::kNotFound, "there is no table {}", iceberg::ToString(name_));
    CheckMayDeleteFiles(*table_, name_);
    const std::unique_ptr<state::Hold> announced = AnnounceExpiry(lake_, *table_);
    const MetadataPtr before = options_.dry_run ? Rehearse() : Commit();
    if (before) Sweep(*before);
    if (options_.delete_delay && MayDeleteFiles(*table_)) {
      result_.metadata_files = DoomOldMetadata(lake_, name_, *table_, *options_.delete_delay,
                                               options_.dry_run, options_.stop);
    }
    return result_;
  }

 private:
  // These two return the version that they changed, if any, and leave the new one in `table_`.
  MetadataPtr Rehearse() {
    const ExpiryChange change(lake_, name_, *table_, options_);
    std::vector<std::string> none;
    const iceberg::TableCommit commit = change.Prepare(lake_.env, table_.get(), none);
    result_.pinned_snapshots = change.expired().pinned;
    if (change.expired().empty()) return nullptr;
    table_ = std::make_shared<Metadata>(iceberg::Apply(commit, table_.get(), 0));
    return change.base();
  }

  MetadataPtr Commit() {
    const Hold turn = TakeTurn(lake_, *table_, options_.stop);
    for (int attempt = 1;; ++attempt) {
      const ExpiryChange change(lake_, name_, *table_, options_);
      bool newly_pinned = false;
      const auto check_pins = [&] {
        newly_pinned = change.TakesPinned();
        if (!newly_pinned) return;
        throw Error(Code::kConflict, "queries keep opening old snapshots of table {}; try again",
                    iceberg::ToString(name_));
      };
      try {
        table_ = catalog::Commit(lake_.env, lake_.catalog, {&change},
                                 {.precondition = check_pins, .stop = options_.stop})
                     .front();
      } catch (const Error&) {
        if (newly_pinned && attempt < kMaxAttempts) continue;
        throw;
      }
      result_.pinned_snapshots = change.expired().pinned;
      result_.committed = change.base() != nullptr;
      return change.base();
    }
  }

  // If the table has lost its name, the version in hand is the last that can be known.
  bool Reload() {
    MetadataPtr latest = options_.dry_run ? nullptr : lake_.catalog.Load(name_);
    if (!latest || UpkeepKey(*latest) != UpkeepKey(*table_) || latest->file == table_->file) {
      return false;
    }
    table_ = std::move(latest);
    return true;
  }

  // Another expiry may delete the lists of snapshots that were still there at the last load.
  void Sweep(const Metadata& before) {
    Reload();
    std::set<iceberg::SnapshotId> kept;
    for (const auto& snapshot : table_->snapshots) kept.insert(snapshot->id);
    for (const auto& snapshot : before.snapshots) {
      if (!kept.contains(snapshot->id)) gone_.push_back(snapshot);
    }
    result_.snapshots = std::ssize(gone_);
    for (int attempt = 1; !gone_.empty() && MayDeleteFiles(*table_); ++attempt) {
      try {
        return SweepOnce(before);
      } catch (const Error& error) {
        if (error.code() == Code::kNotFound && attempt < kMaxAttempts && Reload()) continue;
        if (options_.dry_run) throw;
        throw Error(error.code() == Code::kConflict ? Code::kUnavailable : error.code(),
                    "snapshots of table {} have expired, but files of theirs remain for "
                    "remove_orphan_files: {}",
                    iceberg::ToString(name_), error.what());
      }
    }
  }

  void SweepOnce(const Metadata& before) {
    Reach reach(lake_, table_, options_.stop);
    const auto visit = [&](TableFile&& file) {
      const bool reached =
          file.kind < FileKind::kManifest ? reach.Has(file.url) : reach.HasAboveData(file.url);
      if (reached || !taken_.Insert(HashOfFile(file.url))) return;
      batch_.push_back(std::move(file));
      if (batch_.size() == kBatchFiles) Flush();
    };
    const FileWalk walk{
        .visit = visit,
        .skip = [&](const iceberg::ManifestFile& file) { return reach.HasAboveData(file.path); },
        .unreadable =
            [](const std::string& /*url*/, const Error& error) {
              if (error.code() != Code::kNotFound) throw Error(error);
            },
        .stop = options_.stop};
    walk.Run(iceberg::ManifestReader(lake_.env.store, before), gone_);
    for (const std::string& url : iceberg::StatisticsFiles(before)) {
      visit({FileKind::kStatistics, url});
    }
    Flush();
  }

  // A query that loaded the table before the commit may have pinned its snapshot only since.
  std::optional<Duration> Delay() const {
    if (options_.delete_delay) return options_.delete_delay;
    const std::set<int64_t> pins = lake_.state.upkeep().ListPins(UpkeepKey(*table_));
    const bool read = pins.contains(state::kEverySnapshot) || PinsExpiredSnapshot(pins, *table_);
    return read ? std::optional(DeleteDelay(*table_)) : std::nullopt;
  }

  void Flush() {
    std::vector<TableFile> files = std::exchange(batch_, {});
    for (const TableFile& file : files) Count(file, result_);
    if (options_.dry_run) return;
    if (const std::optional<Duration> delay = Delay()) {
      return Doom(lake_, name_, *table_, files, *delay);
    }
    RemoveInOrder(files, DeleteThreads(options_.max_concurrent_deletes),
                  [&](const TableFile& file) {
                    CheckNotStopped(options_.stop);
                    DeleteFile(lake_.env.store, file.url);
                  });
  }

  const catalog::Lake& lake_;
  const iceberg::TableName& name_;
  const ExpiryOptions& options_;
  MetadataPtr table_;
  std::vector<std::shared_ptr<const iceberg::Snapshot>> gone_;
  HashSet taken_;
  std::vector<TableFile> batch_;
  ExpiryResult result_;
};

}  // namespace

ExpiryResult ExpireSnapshots(const catalog::Lake& lake, const iceberg::TableName& table,
                             const ExpiryOptions& options) {
  return Expiry(lake, table, options).Run();
}

}  // namespace tarn::maintenance
