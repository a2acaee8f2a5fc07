#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "mirror/insertion_times.h"
#include "mirror/layout.h"
#include "mirror/records.h"
#include "mirror/throttle.h"
#include "source/source.h"
#include "storage/env.h"

namespace tarn::mirror {

// Shared between a table and the threads that copy it.
struct CopyControl {
  std::atomic<bool> cancelled = false;
  // Read, but not yet in a range that was taken. The bytes are an estimate of the source's.
  std::atomic<int64_t> unrecorded_rows = 0;
  std::atomic<int64_t> unrecorded_bytes = 0;
};

struct CopyTask {
  std::string copy_id;
  source::TableInfoPtr table;
  Layout layout;
  std::optional<std::vector<source::Range>> ranges;  // Absent until planned.
  std::set<size_t> finished;
  std::shared_ptr<CopyControl> control;
  std::shared_ptr<InsertionTimes> insertion_times;
};

struct CopyEvent {
  struct Planned {
    source::Position snapshot{};
    std::vector<source::Range> ranges;
  };
  struct Finished {
    size_t index = 0;
    FinishedRange range;
    source::AlteredValues altered;
    int64_t reported_bytes = 0;  // Its part of CopyControl::unrecorded_bytes.
  };

  std::string table;
  std::string copy_id;
  std::variant<Planned, Finished, source::Interruption> what;
};

struct CopyLimits {
  size_t readers = 1;
  int64_t range_bytes = 0;  // These two are as in Options.
  int64_t bytes_per_second = 0;
};

// Copies some tables' unfinished ranges under one snapshot, in the background and in parallel.
// Destroying it stops that, and deletes the files of ranges that were not taken.
class Copier {
 public:
  Copier(const storage::Env& env, source::Source& source, std::vector<CopyTask> tasks,
         const CopyLimits& limits);
  ~Copier();

  // Once true, the next Take() gives all that is left.
  bool done() const { return done_; }
  // What happened since the last call, in order. When nothing did, throws what ended the copy.
  std::vector<CopyEvent> Take();
  // Once done, why the source gave no snapshot for now. Empty if it gave one.
  const std::string& refusal() const { return refusal_; }

 private:
  void Run(source::Source& source, const std::stop_token& stop);
  void CopyRange(source::SnapshotReader& reader, const CopyTask& task, size_t index,
                 const source::Range& range, const source::Snapshot& snapshot,
                 const std::stop_token& stop);
  void Attempt(const CopyTask& task, const std::function<void()>& work);
  void Post(CopyEvent event);

  storage::Env env_;
  std::vector<CopyTask> tasks_;
  CopyLimits limits_;
  Throttle throttle_{env_.clock, limits_.bytes_per_second};
  std::mutex mutex_;
  std::vector<CopyEvent> events_;
  std::exception_ptr failure_;
  std::string refusal_;
  std::atomic<bool> done_ = false;
  std::jthread thread_;
};

}  // namespace tarn::mirror
