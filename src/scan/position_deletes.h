#pragma once

#include <memory>
#include <roaring/roaring64map.hh>
#include <span>
#include <string>
#include <vector>

#include "storage/env.h"
#include "table/scan_task.h"

namespace tarn {
class LruCache;
}  // namespace tarn

namespace tarn::scan {

class EqualityIndex;

// Deleted positions for the tasks of one scan, from delete files and deletion vectors. A delete
// file is read once, however many data files it covers. Safe from any thread.
class PositionDeletes {
 public:
  // `kept`, if given, carries what delete files say from one scan of `env.store` to the next.
  explicit PositionDeletes(const storage::Env& env, LruCache* kept = nullptr);
  ~PositionDeletes();

  // Reads the delete files of all `tasks` in parallel, so that For() makes no request for them.
  void Prefetch(std::span<const table::ScanTask> tasks);
  // Leaves equality deletes out.
  roaring::Roaring64Map For(const table::ScanTask& task);

  // The data files that a position delete file names, by their paths with no origin.
  const std::vector<std::string>& NamedBy(const table::DataFile& deletes);

  // Where the scan's readers share their equality deletes.
  EqualityIndex& equality();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::scan
