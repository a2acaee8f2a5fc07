#include "dml/table_writer.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "dml/partitioner.h"
#include "dml/sorted_rows.h"
#include "dml/stream.h"
#include "table/arrow_schema.h"

// A partition streams to its files if, when it is first seen, the table is unsorted and one more
// file can be open. The rows of all others are sorted, and written at the end.
namespace tarn::dml {
namespace {

constexpr int64_t kWantedStreams = 8;
constexpr int64_t kMaxStreams = 64;
// A stream gives way to a new partition once it has been idle for long, if it makes a fair file.
constexpr int64_t kIdleBatchesPerThread = 8;
constexpr int64_t kMinBytesToClose = 16 << 20;

struct Memory {
  FileBudget file;
  int64_t open_files = 0;
  int64_t sorter_bytes = 0;
};

Memory DivideMemory(const Workspace& workspace, const WriteSettings& settings) {
  const int64_t total = workspace.memory_bytes();
  if (!settings.order.fields.empty()) return {.sorter_bytes = total};
  const bool whole = settings.spec.unpartitioned();
  const auto threads = static_cast<int64_t>(workspace.env().threads);
  const int64_t streams = whole ? total : total / 2;
  const FileBudget file =
      FitFile(settings, streams / (whole ? threads : std::max(threads, kWantedStreams)));
  return {file, std::clamp<int64_t>(streams / file.file_bytes, 1, std::max(threads, kMaxStreams)),
          total - streams};
}

}  // namespace

class TableWriter::Impl {
 public:
  Impl(Workspace& workspace, WriteSettings settings)
      : workspace_(workspace), settings_(std::move(settings)) {}

  const WriteSettings& settings() const { return settings_; }

  size_t TakeLane() {
    const std::scoped_lock lock(mutex_);
    size_t lane = 0;
    while (!lanes_.insert(lane).second) ++lane;
    return lane;
  }

  void ReturnLane(size_t lane) {
    const std::scoped_lock lock(mutex_);
    lanes_.erase(lane);
  }

  void Write(size_t lane, const write::Batch& given) {
    workspace_.ThrowIfStopped();
    if (given->num_rows() == 0) return;
    const auto rows = arrow::RecordBatch::Make(schema_, given->num_rows(), given->columns());
    arrow::MemoryPool* pool = workspace_.env().memory.pool();
    const PartitionGroups groups(settings_.schema, settings_.spec.fields, *rows, pool);
    std::vector<Route> routes = FindRoutes(groups);
    if (routes.size() == 1 && routes[0].stream) return routes[0].stream->Write(lane, rows);

    std::vector<int32_t> waiting;
    std::vector<int32_t> partitions;
    for (int32_t row = 0; row < rows->num_rows(); ++row) {
      Route& route = routes[groups.of_rows()[row]];
      (route.stream ? route.rows : waiting).push_back(row);
      if (!route.stream) partitions.push_back(route.partition);
    }
    for (const Route& route : routes) {
      if (route.stream) route.stream->Write(lane, write::TakeRows(*rows, route.rows, pool));
    }
    if (waiting.empty()) return;
    const bool all = std::ssize(waiting) == rows->num_rows();
    sorted_->Add(all ? *rows : *write::TakeRows(*rows, waiting, pool), partitions);
  }

  DataFiles Finish() {
    std::vector<std::shared_ptr<Stream>> streams;
    for (auto& [partition, open] : std::exchange(open_, {})) streams.push_back(open.stream);
    std::vector<DataFiles> written(streams.size());
    ParallelFor(streams.size(), kIoThreads, [&](size_t i) { written[i] = streams[i]->Finish(); });
    for (DataFiles& more : written) Append(std::move(more), files_);
    Append(std::exchange(sorted_, nullptr)->Write(tuples_), files_);
    return std::move(files_);
  }

 private:
  struct Route {
    int32_t partition = 0;
    std::shared_ptr<Stream> stream;  // Null if its rows are to be sorted.
    std::vector<int32_t> rows;
  };

  struct OpenStream {
    std::shared_ptr<Stream> stream;  // Shared with the threads that are writing to it.
    int64_t last_batch = 0;
  };

  std::vector<Route> FindRoutes(const PartitionGroups& groups) {
    std::vector<Route> routes(groups.size());
    std::vector<std::shared_ptr<Stream>> closing;
    std::unique_lock lock(mutex_);
    ++batches_;
    for (size_t group = 0; group < groups.size(); ++group) {
      std::string key(groups.KeyOf(group));
      const auto known = partitions_.find(key);
      const int32_t partition = routes[group].partition =
          known != partitions_.end() ? known->second : static_cast<int32_t>(tuples_.size());
      if (known == partitions_.end()) {
        tuples_.push_back(groups.TupleOf(group));
        partitions_.emplace(std::move(key), partition);
        if (std::ssize(routes) <= memory_.open_files) TryToOpen(partition, closing);
      }
      if (const auto found = open_.find(partition); found != open_.end()) {
        found->second.last_batch = batches_;
        routes[group].stream = found->second.stream;
      }
    }
    for (const std::shared_ptr<Stream>& stream : closing) {
      lock.unlock();
      DataFiles files = stream->Finish();
      lock.lock();
      Append(std::move(files), files_);
    }
    return routes;
  }

  // It may take the slot of a stream that the caller must then finish.
  void TryToOpen(int32_t partition, std::vector<std::shared_ptr<Stream>>& closing) {
    if (!slots_.TryTake()) {
      const auto threads = static_cast<int64_t>(workspace_.env().threads);
      const auto idle = std::ranges::find_if(open_, [&](const auto& entry) {
        const OpenStream& open = entry.second;
        return batches_ - open.last_batch > kIdleBatchesPerThread * threads &&
               open.stream.use_count() == 1 && open.stream->bytes() >= kMinBytesToClose;
      });
      if (idle == open_.end()) return;
      closing.push_back(open_.extract(idle).mapped().stream);
    }
    open_[partition].stream =
        std::make_shared<Stream>(workspace_, settings_, tuples_[partition], memory_.file, slots_);
  }

  Workspace& workspace_;
  const WriteSettings settings_;
  const std::shared_ptr<arrow::Schema> schema_ = table::ToArrow(settings_.schema);
  const Memory memory_ = DivideMemory(workspace_, settings_);
  FileSlots slots_{memory_.open_files};
  std::unique_ptr<SortedRows> sorted_ =
      std::make_unique<SortedRows>(workspace_, settings_, memory_.sorter_bytes);

  std::mutex mutex_;
  std::set<size_t> lanes_;
  int64_t batches_ = 0;
  std::unordered_map<std::string, int32_t> partitions_;  // Their keys, to places in `tuples_`.
  std::vector<Tuple> tuples_;
  std::map<int32_t, OpenStream> open_;
  DataFiles files_;
};

TableWriter::Lane::Lane(TableWriter& writer) : writer_(writer), number_(writer.impl_->TakeLane()) {}

TableWriter::Lane::~Lane() { writer_.impl_->ReturnLane(number_); }

void TableWriter::Lane::Write(const write::Batch& rows) { writer_.impl_->Write(number_, rows); }

TableWriter::TableWriter(Workspace& workspace, WriteSettings settings)
    : impl_(std::make_unique<Impl>(workspace, std::move(settings))) {}

TableWriter::~TableWriter() = default;

const WriteSettings& TableWriter::settings() const { return impl_->settings(); }

DataFiles TableWriter::Finish() { return impl_->Finish(); }

}  // namespace tarn::dml
