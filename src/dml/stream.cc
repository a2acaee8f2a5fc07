#include "dml/stream.h"

#include <iterator>
#include <utility>

#include "base/parallel.h"

namespace tarn::dml {
namespace {

constexpr int64_t kBytesPerFile = 32 << 20;
constexpr int64_t kDelayedBytesPerFile = 64 << 20;

}  // namespace

Stream::Stream(Workspace& workspace, const WriteSettings& settings, Tuple partition,
               const FileBudget& budget, FileSlots& slots)
    : workspace_(workspace),
      settings_(settings),
      partition_(std::move(partition)),
      budget_(budget),
      slots_(slots) {}

// Where there are other partitions, threads may well keep out of each other's way.
Stream::File& Stream::Choose(size_t lane) {
  const std::scoped_lock lock(mutex_);
  const int64_t deserved = settings_.spec.unpartitioned() ? bytes_ / kBytesPerFile
                                                          : delayed_bytes_ / kDelayedBytesPerFile;
  if (files_.empty() || files_.contains(lane) ||
      (deserved >= std::ssize(files_) && slots_.TryTake())) {
    return files_.try_emplace(lane, *this).first->second;
  }
  return std::next(files_.begin(), static_cast<ptrdiff_t>(lane % files_.size()))->second;
}

void Stream::Write(size_t lane, const write::Batch& rows) {
  const int64_t bytes = write::ValueBytes(*rows);
  File& file = Choose(lane);
  bytes_ += bytes;
  std::unique_lock lock(file.mutex, std::try_to_lock);
  if (!lock) {
    delayed_bytes_ += bytes;
    lock.lock();
  }
  file.writer.Write(rows);
}

DataFiles Stream::Finish() {
  std::vector<DataFiles> written(files_.size());
  ParallelFor(files_.size(), files_.size(), [&](size_t i) {
    File& file = std::next(files_.begin(), static_cast<ptrdiff_t>(i))->second;
    const std::scoped_lock lock(file.mutex);
    written[i] = file.writer.Finish();
  });
  if (!files_.empty()) slots_.Return(std::ssize(files_) - 1);
  DataFiles files;
  for (DataFiles& more : written) Append(std::move(more), files);
  return files;
}

}  // namespace tarn::dml
