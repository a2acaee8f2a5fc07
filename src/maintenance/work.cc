#include "maintenance/work.h"

#include "base/error.h"
#include "base/log.h"
#include "catalog/commit.h"
#include "maintenance/turns.h"
#include "state/state.h"

namespace tarn::maintenance {

iceberg::MetadataPtr Work::Load() const {
  iceberg::MetadataPtr metadata = lake.catalog.Load(table);
  if (!metadata) throw Error(Code::kNotFound, "table {} does not exist", iceberg::ToString(table));
  return metadata;
}

dml::Workspace Work::MakeWorkspace(int64_t memory_bytes) const {
  return {env(), memory_bytes, lake.cache_folder() / "sort", stop};
}

void Work::Commit(const iceberg::Metadata& base, const iceberg::Change& change,
                  dml::Workspace& files) const {
  const Hold turn = TakeTurn(lake, base, stop);
  CommitNow(change, files);
}

void Work::CommitNow(const iceberg::Change& change, dml::Workspace& files) const {
  try {
    catalog::Commit(env(), lake.catalog, {&change}, {.stop = stop});
  } catch (const Error& error) {
    if (error.code() == Code::kUnknownOutcome) files.ReleaseFiles();
    throw;
  }
  files.ReleaseFiles();
}

void FileCount::Add(const table::DataFile& file) {
  *this += {1, file.blob ? file.blob->length : file.size_bytes};
}

FileCount& FileCount::operator+=(const FileCount& other) {
  files += other.files;
  bytes += other.bytes;
  return *this;
}

Tally& Tally::operator+=(const Tally& other) {
  removed += other.removed;
  added += other.added;
  removed_deletes += other.removed_deletes;
  failed_files += other.failed_files;
  committed |= other.committed;
  return *this;
}

Tally Logged(const Work& work, const std::string& action, const std::function<Tally()>& step) {
  if (work.dry_run) return step();
  Clock& clock = work.env().clock;
  const Duration start = clock.Monotonic();
  const auto record = [&](const Tally& tally, const std::string& error) {
    try {
      work.lake.state.upkeep().AddRecord(
          {.time = clock.Now(),
           .table_name = iceberg::ToString(work.table),
           .action = action,
           .automatic = work.automatic,
           .duration = clock.Monotonic() - start,
           .files_removed = tally.removed.files + tally.removed_deletes.files,
           .files_added = tally.added.files,
           .bytes_removed = tally.removed.bytes + tally.removed_deletes.bytes,
           .bytes_added = tally.added.bytes,
           .error = log::Printable(error)});
    } catch (const Error& failure) {
      log::Warning(Format("{} is missing from the maintenance log: {}", action, failure.what()));
    }
  };
  try {
    const Tally tally = step();
    if (!tally.empty()) record(tally, "");
    return tally;
  } catch (const Error& error) {
    if (error.code() != Code::kCancelled) record({}, error.what());
    throw;
  }
}

}  // namespace tarn::maintenance
