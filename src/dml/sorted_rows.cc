#include "dml/sorted_rows.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "base/arrow_status.h"
#include "base/parallel.h"
#include "dml/columns.h"
#include "write/sort_key.h"

namespace tarn::dml {
namespace {

constexpr int64_t kFileCostBytes = 256 << 10;  // Making a file takes as long as encoding these.
constexpr int64_t kJobsPerWorker = 4;
constexpr int64_t kMinBytesPerPart = 64 << 20;  // Of a partition that threads share.
constexpr int64_t kSmallPartitionBytes = 1 << 20;

write::KeyColumn NumberColumn(std::span<const int32_t> numbers) {
  return {std::make_shared<arrow::Int32Array>(std::ssize(numbers),
                                              arrow::Buffer::Wrap(numbers.data(), numbers.size()))};
}

std::shared_ptr<arrow::Array> TakeLastColumn(write::Batch& rows) {
  std::shared_ptr<arrow::Array> last = rows->column(rows->num_columns() - 1);
  rows = Unwrap(rows->RemoveColumn(rows->num_columns() - 1));
  return last;
}

}  // namespace

SortedRows::SortedRows(Workspace& workspace, const WriteSettings& settings, int64_t memory_bytes,
                       RowTracker* tracker)
    : workspace_(workspace),
      settings_(settings),
      tracker_(tracker),
      sorter_(workspace.env(), {memory_bytes, workspace.spill_folder(), workspace.stop()}) {}

void SortedRows::Add(const arrow::RecordBatch& rows, std::span<const int32_t> partitions,
                     std::shared_ptr<arrow::Array> ranks) {
  arrow::MemoryPool* pool = workspace_.env().memory.pool();
  std::vector<write::KeyColumn> columns{NumberColumn(partitions)};
  for (const iceberg::SortField& field : settings_.order.fields) {
    if (field.transform.kind == iceberg::Transform::Kind::kVoid) continue;
    const auto source = SelectColumn(settings_.schema, rows, field.source_id, pool);
    const table::Type& type = settings_.schema.Find(field.source_id)->type;
    columns.push_back({TransformColumn(field.transform, type, source, pool), field.descending,
                       field.nulls_first});
  }
  if (ranks) columns.push_back({ranks});
  sorter_.Add(rows, write::EncodeKeys(columns, pool));

  const int64_t row_bytes = 1 + (write::ValueBytes(rows) / rows.num_rows());
  const size_t needed = std::ranges::max(partitions) + 1;
  const std::scoped_lock lock(mutex_);
  ranked_ = ranks != nullptr;
  bytes_.resize(std::max(bytes_.size(), needed));
  for (const int32_t partition : partitions) bytes_[partition] += row_bytes;
}

std::string SortedRows::KeyOf(int32_t partition) const {
  const write::KeyColumn column = NumberColumn({&partition, 1});
  return write::EncodeKeys({&column, 1}, workspace_.env().memory.pool())->GetString(0);
}

std::vector<SortedRows::Job> SortedRows::Divide(size_t workers) const {
  const int64_t total =
      std::accumulate(bytes_.begin(), bytes_.end(), kFileCostBytes * std::ssize(bytes_));
  const int64_t share = 1 + (total / static_cast<int64_t>(workers));
  std::vector<Job> jobs;
  int64_t room = 0;  // In the last job.
  for (int32_t partition = 0; partition < std::ssize(bytes_); ++partition) {
    const int64_t bytes = bytes_[partition];
    const int64_t parts = std::min(1 + (bytes / share), bytes / kMinBytesPerPart);
    if (parts > 1 && (ranked_ || !settings_.order.fields.empty())) {
      jobs.push_back({partition, partition + 1, KeyOf(partition)});
      for (const std::string& cut : sorter_.Split(KeyOf(partition), KeyOf(partition + 1), parts)) {
        jobs.back().end = cut;
        jobs.push_back({partition, partition + 1, cut});
      }
      room = 0;
    } else if (bytes > 0) {
      if (room <= 0) {
        jobs.push_back({.first = partition, .begin = KeyOf(partition)});
        room = share / kJobsPerWorker;
      }
      jobs.back().last = partition + 1;
      room -= bytes + kFileCostBytes;
    }
  }
  return jobs;
}

DataFiles SortedRows::Run(const Job& job, const std::vector<Tuple>& tuples,
                          const FileBudget& budget) const {
  DataFiles files;
  write::Merge merge = sorter_.Read(job.begin);
  for (int32_t partition = job.first; partition < job.last; ++partition) {
    const std::string end = job.end.empty() ? KeyOf(partition + 1) : job.end;
    RollingWriter writer(workspace_, settings_, tuples[partition], budget);
    const size_t strand = tracker_ != nullptr ? tracker_->BeginStrand() : 0;
    int64_t offset = 0;
    while (write::Batch rows = merge.Next(end)) {
      TakeLastColumn(rows);
      if (tracker_ != nullptr) tracker_->Place(strand, offset, *TakeLastColumn(rows));
      offset += rows->num_rows();
      writer.Write(rows);
    }
    DataFiles written = writer.Finish();
    if (tracker_ != nullptr) tracker_->EndStrand(strand, written);
    Append(std::move(written), files);
  }
  return files;
}

DataFiles SortedRows::Write(const std::vector<Tuple>& tuples) {
  if (bytes_.empty()) return {};
  sorter_.Seal();

  // The sorter may still hold up to a third. Small files mostly wait for the store.
  const int64_t memory_bytes = workspace_.memory_bytes() * 2 / 3;
  const auto cores = static_cast<int64_t>(workspace_.env().threads);
  const int64_t largest = std::ranges::max(bytes_);
  const bool small = largest <= kSmallPartitionBytes;
  const FileBudget budget = FitFile(settings_, (memory_bytes / cores) - sorter_.read_bytes());
  const int64_t worker_bytes =
      sorter_.read_bytes() + (small ? 2 * kSmallPartitionBytes : budget.file_bytes);
  const auto workers = static_cast<size_t>(std::clamp<int64_t>(
      memory_bytes / worker_bytes, 1, small ? std::max<int64_t>(cores, kIoThreads) : cores));

  const std::vector<Job> jobs = Divide(workers);
  std::vector<DataFiles> written(jobs.size());
  ParallelFor(jobs.size(), workers, [&](size_t i) { written[i] = Run(jobs[i], tuples, budget); });
  DataFiles files;
  for (DataFiles& more : written) Append(std::move(more), files);
  return files;
}

}  // namespace tarn::dml
