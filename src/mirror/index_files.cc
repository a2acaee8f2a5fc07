#include "mirror/index_files.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <xxhash.h>

#include <chrono>
#include <filesystem>
#include <mutex>

#include "base/error.h"
#include "mirror/index/run_builder.h"
#include "scan/reader.h"

namespace tarn::mirror {
namespace {

namespace fs = std::filesystem;

// Of a rewrite that failed, or whose files were rewritten again before any change came.
constexpr auto kStagedRunsLast = std::chrono::hours(1);

// Tables are applied side by side, but the budget has room for one index to be rebuilt at a time.
std::mutex rebuild_mutex;

RunPtr BuildRun(const storage::Env& env, const Layout& layout, const LiveFile& file,
                const fs::path& folder, const std::stop_token& stop) {
  table::Schema projection{layout.key_fields()};
  if (layout.has_metadata_columns()) projection.fields.push_back(layout.inserted_at());
  if (layout.soft_deletes()) projection.fields.push_back(layout.deleted());
  const int64_t now = env.clock.Now().time_since_epoch().count();
  RunBuilder run(folder, env.random, layout.limits.index_bytes);
  scan::PositionDeletes none(env);
  scan::Reader reader(env, file.task, projection, none);
  while (const auto batch = reader.Next()) {
    if (stop.stop_requested()) throw Error(Code::kCancelled, "stopped");
    arrow::ArrayVector keys = batch->columns();
    std::shared_ptr<arrow::BooleanArray> deleted;
    if (layout.soft_deletes()) {
      deleted = std::static_pointer_cast<arrow::BooleanArray>(keys.back());
      keys.pop_back();
    }
    std::shared_ptr<arrow::TimestampArray> inserted_at;
    if (layout.has_metadata_columns()) {
      inserted_at = std::static_pointer_cast<arrow::TimestampArray>(keys.back());
      keys.pop_back();
    }
    const std::vector<KeyHash> hashes = HashKeys(keys, layout.hash_seed);
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      const int64_t position = reader.positions()[i];
      if (file.deleted.contains(position)) continue;
      run.Add(deleted && (*deleted)[i].value_or(false) ? Buried(hashes[i]) : hashes[i], position,
              inserted_at ? (*inserted_at)[i].value_or(now) : now);
    }
  }
  return run.Finish(file.task.file.path);
}

fs::path StagingFolder(const Layout& layout) { return layout.index_folder / "staged"; }

std::string RunName(const std::string& data_file) {
  return Format("{:016x}.run", XXH3_64bits(data_file.data(), data_file.size()));
}

// Null if there is none.
RunPtr TakeStaged(const Layout& layout, const std::string& data_file) {
  const fs::path path = layout.index_folder / RunName(data_file);
  std::error_code failure;
  fs::rename(StagingFolder(layout) / path.filename(), path, failure);
  if (failure) return nullptr;
  RunPtr run = SortedRun::Open(File(path, File::Mode::kRead), true);
  return run && run->data_files() == std::vector{data_file} ? run : nullptr;
}

}  // namespace

RunPtr IndexFile(const storage::Env& env, const Layout& layout, const LiveFile& file,
                 const std::stop_token& stop) {
  if (RunPtr staged = TakeStaged(layout, file.task.file.path)) return staged;
  const std::scoped_lock lock(rebuild_mutex);
  return BuildRun(env, layout, file, layout.index_folder, stop);
}

void StageRuns(const storage::Env& env, const Layout& layout,
               const std::vector<table::DataFile>& files, const std::stop_token& stop) {
  const fs::path folder = StagingFolder(layout);
  std::error_code ignored;  // A run that is missing is made when it is needed.
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.last_write_time(ignored) < fs::file_time_type::clock::now() - kStagedRunsLast) {
      fs::remove(entry.path(), ignored);
    }
  }
  for (const table::DataFile& file : files) {
    const RunPtr run = BuildRun(env, layout, {.task = {.file = file}}, folder, stop);
    fs::rename(run->path(), folder / RunName(file.path), ignored);
  }
}

}  // namespace tarn::mirror
