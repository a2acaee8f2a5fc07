#include "write/sorter.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

#include "base/arrow_status.h"
#include "base/parallel.h"

namespace tarn::write {
namespace {

constexpr int64_t kMinBytesPerSpiller = 16 << 20;
// Longer runs sort no faster, and a column's offsets must fit 32 bits.
constexpr int64_t kMaxRunBytes = 256 << 20;
constexpr int64_t kBlocksInMemory = 512;
constexpr int64_t kMaxBlockBytes = 512 << 10;
constexpr int64_t kMinBlockBytesPerColumn = 512;
constexpr int64_t kBlocksPerBatch = 8;
constexpr int64_t kCopiesPerBatch = 3;  // Its blocks, joined, and put in order.
constexpr int64_t kMaxFanIn = 64;

}  // namespace

void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Code::kCancelled, "the write was cancelled");
}

// One run fills while others are sorted, which may take as much memory again.
Sorter::Sorter(const storage::Env& env, Options options)
    : env_(env),
      options_(std::move(options)),
      max_spillers_(std::clamp<int64_t>(options_.memory_bytes / kMinBytesPerSpiller, 1,
                                        static_cast<int64_t>(env.threads))),
      run_bytes_(std::min(options_.memory_bytes / (1 + (2 * max_spillers_)), kMaxRunBytes)) {}

void Sorter::Add(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::BinaryArray>& keys) {
  if (rows.num_rows() == 0) return;
  const int64_t bytes = HeldBytes(rows) + keys->total_values_length() +
                        (rows.num_rows() * (kSortBytesPerRow + int64_t{sizeof(int32_t)}));
  arrow::ArrayVector columns = rows.columns();
  columns.push_back(keys);

  std::unique_lock lock(mutex_);
  if (!schema_) {
    schema_ = Unwrap(
        rows.schema()->AddField(rows.num_columns(), arrow::field("key", arrow::binary(), false)));
    block_bytes_ = std::max(std::min(options_.memory_bytes / kBlocksInMemory, kMaxBlockBytes),
                            schema_->num_fields() * kMinBlockBytesPerColumn);
  }
  held_.push_back(arrow::RecordBatch::Make(schema_, rows.num_rows(), std::move(columns)));
  held_bytes_ += bytes;
  spilled_.wait(lock, [this] { return held_bytes_ <= run_bytes_ || spillers_ < max_spillers_; });
  if (held_bytes_ > run_bytes_) Spill(lock);
}

void Sorter::Spill(std::unique_lock<std::mutex>& lock) {
  if (!file_) file_ = std::make_shared<SpillFile>(options_.spill_folder, env_.random);
  SortedRun run(file_, block_bytes_, env_.memory.pool());
  const size_t place = runs_.size();
  runs_.push_back(run);
  std::vector<Batch> batches = std::exchange(held_, {});
  held_bytes_ = 0;
  ++spillers_;
  spilled_.notify_all();

  lock.unlock();
  std::exception_ptr failure;
  try {
    run.Sort(std::move(batches));
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();

  runs_[place] = std::move(run);
  --spillers_;
  spilled_.notify_all();
  if (!failure) return;
  failed_ = true;
  std::rethrow_exception(failure);
}

void Sorter::Seal() {
  std::unique_lock lock(mutex_);
  TARN_CHECK(!failed_ && spillers_ == 0);
  if (!held_.empty() && runs_.empty()) {
    runs_.emplace_back(nullptr, block_bytes_, env_.memory.pool()).Sort(std::exchange(held_, {}));
  } else if (!held_.empty()) {
    Spill(lock);
  }
  file_.reset();
  const auto fan_in = static_cast<size_t>(
      std::clamp<int64_t>(options_.memory_bytes / 4 / LargestBlockBytes(), 2, kMaxFanIn));
  while (runs_.size() > fan_in) MergeRuns(fan_in);
}

// One pass, over no more runs than it takes to leave `fan_in`.
void Sorter::MergeRuns(size_t fan_in) {
  std::vector<std::span<const SortedRun>> groups;
  std::span<const SortedRun> rest = runs_;
  while (rest.size() > 1 && groups.size() + rest.size() > fan_in) {
    const size_t count = std::min({fan_in, rest.size(), groups.size() + rest.size() - fan_in + 1});
    groups.push_back(rest.first(count));
    rest = rest.subspan(count);
  }
  arrow::MemoryPool* pool = env_.memory.pool();
  const auto file = std::make_shared<SpillFile>(options_.spill_folder, env_.random);
  std::vector<SortedRun> merged(groups.size(), SortedRun(file, block_bytes_, pool));
  const int64_t group_bytes =
      (static_cast<int64_t>(fan_in) + (kBlocksPerBatch * kCopiesPerBatch)) * LargestBlockBytes();
  const size_t threads = std::clamp<size_t>(options_.memory_bytes / group_bytes, 1, env_.threads);
  ParallelFor(groups.size(), threads, [&](size_t i) {
    // A little short of whole blocks, since slices are halved until they fit.
    Merge merge(groups[i], {}, (kBlocksPerBatch - 1) * block_bytes_, pool);
    while (const Batch rows = merge.Next()) {
      ThrowIfStopped(options_.stop);
      merged[i].Append(rows);
    }
  });
  merged.insert(merged.end(), rest.begin(), rest.end());
  runs_ = std::move(merged);
}

int64_t Sorter::LargestBlockBytes() const {
  int64_t largest = std::max<int64_t>(block_bytes_, 1);
  for (const SortedRun& run : runs_) {
    for (const SortedRun::Block& block : run.blocks()) {
      largest = std::max(largest, block.range.length);
    }
  }
  return largest;
}

Merge Sorter::Read(std::string_view begin) const {
  return {runs_, begin, kBlocksPerBatch * block_bytes_, env_.memory.pool()};
}

int64_t Sorter::read_bytes() const {
  return (std::ssize(runs_) * LargestBlockBytes()) +
         (kBlocksPerBatch * kCopiesPerBatch * block_bytes_);
}

std::vector<std::string> Sorter::Split(std::string_view begin, std::string_view end,
                                       size_t parts) const {
  std::vector<std::string_view> samples;
  for (const SortedRun& run : runs_) {
    const std::span blocks = std::span(run.blocks()).subspan(run.Seek(begin));
    for (const SortedRun::Block& block : blocks) {
      if (block.first_key >= end) break;
      if (block.first_key > begin) samples.push_back(block.first_key);
    }
  }
  std::ranges::sort(samples);
  std::vector<std::string> cuts;
  for (size_t part = 1; part < parts && !samples.empty(); ++part) {
    const std::string_view cut = samples[part * samples.size() / parts];
    if (cuts.empty() || cuts.back() != cut) cuts.emplace_back(cut);
  }
  return cuts;
}

}  // namespace tarn::write
