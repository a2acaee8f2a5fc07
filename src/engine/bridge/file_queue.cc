#include "engine/bridge/file_queue.h"

#include <algorithm>

#include "base/parallel.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/filters.h"
#include "engine/bridge/translate.h"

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

bool NeedsReading(const FileRequest& request) {
  return request.task.range || request.task.leeway.estimated || request.task.log ||
         HasEqualityDeletes(request.task) ||
         std::ranges::any_of(request.known, [](const auto& value) { return !value; });
}

}  // namespace

std::vector<int64_t> FileNumbers::Assign(const std::vector<table::ScanTask>& tasks) {
  const std::scoped_lock lock(mutex_);
  std::map<std::string_view, int> seen;
  std::vector<int64_t> numbers;
  numbers.reserve(tasks.size());
  for (const table::ScanTask& task : tasks) {
    const std::pair key(task.file.path, seen[task.file.path]++);
    numbers.push_back(numbers_.try_emplace(key, std::ssize(numbers_)).first->second);
  }
  return numbers;
}

FileQueue::FileQueue(const BoundScan& bound, ScanRequest request)
    : table_(bound.source.table),
      request_(std::move(request)),
      parquet_(request_.context),
      tasks_(Plan(*table_, request_.filter, bound.order)) {
  for (const table::ScanTask& task : tasks_) planned_rows_ += task.file.rows;
  request_.counts->files_pruned +=
      std::max<int64_t>(table_->CountFiles().value_or(0) - std::ssize(tasks_), 0);
  if (std::ranges::count(request_.columns, Role::kFileNumber, &ScanColumn::role) > 0) {
    numbers_ = bound.file_numbers->Assign(tasks_);
  }
}

table::Predicate FileQueue::TightenedFilter() const {
  std::vector<Condition> parts;
  for (const ScanColumn& column : request_.columns) {
    if (!column.filter || column.role != Role::kStored) continue;
    for (const duckdb::TableFilter* term : TighteningTerms(*column.filter)) {
      parts.push_back(Translate(request_.context, *term, column.field));
    }
  }
  return AllOf(std::move(parts)).predicate;
}

std::optional<duckdb::Value> FileQueue::KnownValue(const ScanColumn& column, size_t task) const {
  switch (column.role) {
    case Role::kNull:
      return duckdb::Value(column.type);
    case Role::kPath:
      return duckdb::Value(tasks_[task].file.path);
    case Role::kPathInDeletes:
      return duckdb::Value(tasks_[task].path_in_deletes());
    case Role::kSpecId:
      return duckdb::Value::INTEGER(tasks_[task].file.spec_id);
    case Role::kFileNumber:
      return duckdb::Value::BIGINT(numbers_[task]);
    case Role::kProven:
      return duckdb::Value::BOOLEAN(false);
    default:
      return std::nullopt;
  }
}

// Absent if what is known of the file already fails a filter.
std::optional<FileRequest> FileQueue::RequestFor(size_t task) const {
  FileRequest request{.scan = request_, .task = tasks_[task]};
  for (const ScanColumn& column : request_.columns) {
    std::optional<duckdb::Value>& known = request.known.emplace_back();
    if (column.needless_if && table_->MustMatch(*column.needless_if, request.task)) {
      known =
          column.role == Role::kProven ? duckdb::Value::BOOLEAN(true) : duckdb::Value(column.type);
      continue;
    }
    known = KnownValue(column, task);
    if (known && column.filter && !Passes(request_.context, *column.filter, *known)) {
      return std::nullopt;
    }
  }
  return request;
}

std::unique_ptr<FileScan> FileQueue::Open(const FileRequest& request) const {
  const table::ScanTask& task = request.task;
  if (!NeedsReading(request)) return OpenToCount(request);
  if (task.file.format == table::FileFormat::kParquet && !task.range && !task.log &&
      !HasEqualityDeletes(task)) {
    try {
      if (auto file = parquet_.Open(request)) return file;
    } catch (const Error&) {
      throw;
    } catch (const std::exception& exception) {
      // Unless the store is down, scan::Reader may cope, as it does with a wrongly recorded size.
      // If it cannot either, it says why more exactly.
      const Code code = Describe(exception, "").code;
      if (code == Code::kUnavailable || code == Code::kCancelled) throw;
    }
  }
  return OpenWithArrow(request);
}

void FileQueue::OpenAhead() {
  // The window widens as files are used up, so that LIMIT opens few.
  const size_t window = std::min(kIoThreads, 1 + files_used_);
  const table::Predicate tightened = TightenedFilter();
  for (; ahead_.size() < window && next_task_ < tasks_.size(); ++next_task_) {
    const table::ScanTask& task = tasks_[next_task_];
    std::optional<FileRequest> request = table::MayMatch(tightened, table_->schema(), task.file)
                                             ? RequestFor(next_task_)
                                             : std::nullopt;
    if (!request) {
      passed_rows_ += task.file.rows;
      ++request_.counts->files_pruned;
      continue;
    }
    const bool read = NeedsReading(*request);
    const bool waits = read || !task.deletes.own().empty() || task.deletes.shared().files;
    auto open = [this, wanted = *std::move(request)] { return Open(wanted); };
    ahead_.push_back({.task = &task,
                      .read = read,
                      .file = waits ? openers_.Start(std::move(open))
                                    : std::async(std::launch::deferred, std::move(open))});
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
  first_number_ = next_number_;
  ++files_used_;
  if (next.read) {
    ++files_read_;
    ++request_.counts->files_scanned;
  }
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
      // A thread has come back for more of this file, so the next is likely to be needed too.
      if (next_number_ - first_number_ == request_.env.threads) OpenAhead();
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
