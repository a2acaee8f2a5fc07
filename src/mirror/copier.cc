#include "mirror/copier.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "mirror/row_writer.h"

namespace tarn::mirror {
namespace {

// Carries the lake's errors through the source's code, where they would pass for the table's own.
struct LakeFailure : std::exception {
  explicit LakeFailure(Error cause) : error(std::move(cause)) {}
  Error error;
};

template <typename Work>
auto InLake(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw LakeFailure(error);
  }
}

}  // namespace

Copier::Copier(const storage::Env& env, source::Source& source, std::vector<CopyTask> tasks,
               const CopyLimits& limits)
    : env_(env), tasks_(std::move(tasks)), limits_(limits) {
  thread_ = std::jthread([this, &source](const std::stop_token& stop) {
    try {
      Run(source, stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    done_ = true;
  });
}

Copier::~Copier() {
  thread_.request_stop();
  thread_.join();
  std::vector<table::DataFile> files;
  for (const CopyEvent& event : events_) {
    if (const auto* finished = std::get_if<CopyEvent::Finished>(&event.what)) {
      files.insert(files.end(), finished->range.files.begin(), finished->range.files.end());
    }
  }
  DiscardFiles(env_.store, files);
}

std::vector<CopyEvent> Copier::Take() {
  const std::scoped_lock lock(mutex_);
  if (events_.empty() && failure_) std::rethrow_exception(failure_);
  return std::exchange(events_, {});
}

void Copier::Post(CopyEvent event) {
  const std::scoped_lock lock(mutex_);
  events_.push_back(std::move(event));
}

void Copier::Run(source::Source& source, const std::stop_token& stop) {
  source::SnapshotRequest request{.readers = limits_.readers};
  for (const CopyTask& task : tasks_) request.tables.push_back(task.table);
  source::Snapshot snapshot;
  try {
    snapshot = source.OpenSnapshot(request, stop);
  } catch (const Error& error) {
    if (error.code() != Code::kUnavailable) throw;
    refusal_ = error.what();
    return;
  }
  struct Item {
    const CopyTask* task;
    size_t index;
    source::Range range;
  };
  std::vector<Item> items;
  for (const CopyTask& task : tasks_) {
    Attempt(task, [&] {
      if (const auto why = snapshot.refused.find(task.table->name); why != snapshot.refused.end()) {
        throw Error(Code::kConflict, "{}", why->second);
      }
      const std::vector<source::Range> ranges =
          task.ranges ? *task.ranges
                      : snapshot.readers[0]->Plan(*task.table, snapshot.readers.size(),
                                                  limits_.range_bytes);
      if (!task.ranges) {
        Post({task.table->name, task.copy_id, CopyEvent::Planned{snapshot.position, ranges}});
      }
      for (size_t i = 0; i < ranges.size(); ++i) {
        if (!task.finished.contains(i)) items.push_back({&task, i, ranges[i]});
      }
    });
  }
  std::atomic<size_t> next = 0;
  ParallelFor(snapshot.readers.size(), snapshot.readers.size(), [&](size_t reader) {
    for (size_t i = next++; i < items.size(); i = next++) {
      const Item& item = items[i];
      Attempt(*item.task, [&] {
        CopyRange(*snapshot.readers[reader], *item.task, item.index, item.range, snapshot, stop);
      });
    }
  });
}

// A fault of one table ends only its own copy. Any other is made known at once, without waiting
// for the other readers.
void Copier::Attempt(const CopyTask& task, const std::function<void()>& work) {
  if (task.control->cancelled) return;
  const auto end_all = [&](const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::make_exception_ptr(error);
    throw error;
  };
  try {
    work();
  } catch (const LakeFailure& failure) {
    end_all(failure.error);
  } catch (const Error& error) {
    const Code code = error.code();
    if (code != Code::kConflict && code != Code::kInvalid && code != Code::kDenied) end_all(error);
    if (task.control->cancelled.exchange(true)) return;
    Post({task.table->name, task.copy_id,
          source::Interruption{code == Code::kConflict, error.what()}});
  }
}

void Copier::CopyRange(source::SnapshotReader& reader, const CopyTask& task, size_t index,
                       const source::Range& range, const source::Snapshot& snapshot,
                       const std::stop_token& stop) {
  RowWriter writer(env_, task.layout);
  CopyEvent::Finished finished{.index = index, .range = {.snapshot = snapshot.position}};
  finished.range.exact = !snapshot.inexact.contains(task.table->name);
  const auto write = [&](const std::shared_ptr<arrow::RecordBatch>& batch, int64_t source_bytes) {
    if (task.control->cancelled) throw Error(Code::kConflict, "its copy is no longer wanted");
    InLake([&] {
      const std::vector<KeyHash> keys = HashRowKeys(task.layout, *batch);
      writer.Write(batch->columns(), keys, task.insertion_times->Find(keys, writer.now()));
    });
    task.control->unrecorded_rows += batch->num_rows();
    task.control->unrecorded_bytes += source_bytes;
    finished.reported_bytes += source_bytes;
    throttle_.Take(source_bytes, stop);
  };
  finished.altered = reader.Read(*task.table, range,
                                 {write, throttle_.BatchBytes(task.layout.limits.batch_bytes)});
  for (IndexedFile& written : InLake([&] { return writer.Finish(); })) {
    finished.range.files.push_back(std::move(written.file));
  }
  Post({task.table->name, task.copy_id, std::move(finished)});
}

}  // namespace tarn::mirror
