#include "engine/bridge/file_queue.h"

#include <algorithm>

#include "base/parallel.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/filters.h"

namespace tarn::engine {
namespace {

bool HasEqualityDeletes(const table::ScanTask& task) {
  return std::ranges::any_of(task.deletes.own(), [](const auto& file) {
    return file->content == table::FileContent::kEqualityDeletes;
  });
}

// The value of the file that sorts first, or NULL if unknown.
table::Literal BestValue(const table::DataFile& file, const table::Field& field, FileOrder order) {
  const auto stats = file.stats.find(field.id);
  if (stats == file.stats.end()) return {};
  const auto& bound = order.descending ? stats->second.upper : stats->second.lower;
  return bound ? table::FromBytes(*bound, field.type) : table::Literal();
}

std::vector<table::ScanTask> Plan(const table::Table& table, const table::Predicate& filter,
                                  FileOrder order) {
  using Op = table::Predicate::Op;
  if (!order.column) return table.PlanScan(filter);
  const table::Field& field = table.schema().fields.at(*order.column);
  // True of every row. A table may keep statistics only for the columns that its filter names.
  const table::Predicate any{.op = Op::kOr,
                             .children = {{.op = Op::kIsNull, .field = field.id},
                                          {.op = Op::kNotNull, .field = field.id}}};
  std::vector<table::ScanTask> tasks = table.PlanScan({.op = Op::kAnd, .children = {filter, any}});
  std::ranges::stable_sort(tasks, [&](const table::ScanTask& left, const table::ScanTask& right) {
    const table::Literal a = BestValue(left.file, field, order);
    const table::Literal b = BestValue(right.file, field, order);
    if (table::IsNull(a) || table::IsNull(b)) return !table::IsNull(a);
    return order.descending ? table::Compare(a, b) > 0 : table::Compare(a, b) < 0;
  });
  return tasks;
}

}  // namespace

FileQueue::FileQueue(std::shared_ptr<const table::Table> table, ScanRequest request,
                     FileOrder order)
    : table_(std::move(table)),
      request_(std::move(request)),
      parquet_(request_.context),
      tasks_(Plan(*table_, CurrentPredicate(), order)) {
  for (const table::ScanTask& task : tasks_) planned_rows_ += task.file.rows;
}

table::Predicate FileQueue::CurrentPredicate() const {
  table::Predicate all{.op = table::Predicate::Op::kAnd};
  for (const ScanColumn& column : request_.columns) {
    if (column.filter) all.children.push_back(ToPredicate(*column.filter, column.field));
  }
  return all.children.empty() ? table::Predicate{} : all;
}

std::unique_ptr<FileScan> FileQueue::Open(const table::ScanTask& task) const {
  if (task.range || HasEqualityDeletes(task)) return OpenWithArrow(request_, task);
  if (request_.columns.empty()) return OpenToCount(request_, task);
  if (task.file.format == table::FileFormat::kParquet) {
    try {
      if (auto file = parquet_.Open(request_, task)) return file;
    } catch (const Error&) {
      throw;
    } catch (const std::exception& exception) {
      // Unless the store is down, scan::Reader may cope, as it does with a wrongly recorded size.
      // If it cannot either, it says why more exactly.
      const Code code = Describe(exception, "").code;
      if (code == Code::kUnavailable || code == Code::kCancelled) throw;
    }
  }
  return OpenWithArrow(request_, task);
}

void FileQueue::OpenAhead() {
  // The window widens as files are used up, so that LIMIT opens few.
  const size_t window = std::min(kIoThreads, 1 + files_read_);
  const table::Predicate predicate = CurrentPredicate();
  while (ahead_.size() < window && next_task_ < tasks_.size()) {
    const table::ScanTask& task = tasks_[next_task_++];
    if (!table::MayMatch(predicate, table_->schema(), task.file)) {
      passed_rows_ += task.file.rows;  // A top-N filter has tightened since planning.
      continue;
    }
    ahead_.push_back({.task = &task, .file = std::async(std::launch::async, [this, &task] {
                                       return Open(task);
                                     })});
  }
}

bool FileQueue::NextFile() {
  if (file_) passed_rows_ += task_->file.rows;
  file_.reset();
  OpenAhead();
  if (ahead_.empty()) return false;
  Opening next = std::move(ahead_.front());
  ahead_.pop_front();
  task_ = next.task;
  file_ = next.file.get();
  ++files_read_;
  return true;
}

FileQueue::Turn FileQueue::Next(duckdb::ExecutionContext& execution) {
  const std::scoped_lock lock(mutex_);
  // No thread may carry on past a file that another failed to open.
  if (failure_) std::rethrow_exception(failure_);
  try {
    do {
      std::unique_ptr<Piece> piece = file_ ? file_->NextPiece(execution) : nullptr;
      if (!piece) continue;
      const double rows = static_cast<double>(passed_rows_) +
                          (file_->Progress() * static_cast<double>(task_->file.rows));
      progress_ = rows / static_cast<double>(std::max<int64_t>(planned_rows_, 1));
      return {.piece = std::move(piece), .number = next_number_++, .path = &task_->file.path};
    } while (NextFile());
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  progress_ = 1;
  return {.number = next_number_};
}

}  // namespace tarn::engine
