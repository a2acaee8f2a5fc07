#include "engine/bridge/plain/queue.h"

#include <algorithm>
#include <duckdb/main/client_context.hpp>
#include <utility>

#include "base/parallel.h"
#include "base/units.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/file_system.h"
#include "engine/bridge/filters.h"
#include "engine/bridge/types.h"
#include "files/batch.h"
#include "files/streams.h"

namespace tarn::engine {
namespace {

constexpr int64_t kMaxFilesOpening = 64;
constexpr int64_t kMaxPieceBytes = 64 << 20;  // A guess at the most that a row group has fetched.
constexpr int kMaxReadsAhead = 4;
constexpr int64_t kHeapOfFiles = 1'000;
constexpr int64_t kTinyFileBytes = 128 << 10;

template <typename Work>
int64_t HeldBytes(const std::deque<std::pair<Work, int64_t>>& ahead) {
  int64_t bytes = 0;
  for (const auto& [work, held] : ahead) bytes += held;
  return bytes;
}

}  // namespace

struct PlainQueue::File {
  storage::ObjectInfo info;
  table::ScanTask task;
  std::optional<FileRequest> request;
  std::unique_ptr<files::Reader> reader;  // Null if the file can have no wanted row.
  std::shared_ptr<files::Object> bytes;   // Of `parquet`.
  std::unique_ptr<FileScan> parquet;

  // Whether each piece makes requests of its own.
  bool waits() const {
    return parquet && bytes->remote() && bytes->held_bytes() < bytes->info().size;
  }
};

class PlainQueue::FilePiece final : public Piece {
 public:
  FilePiece(const files::Source& source, std::shared_ptr<File> file, std::unique_ptr<Piece> piece)
      : source_(source), file_(std::move(file)), piece_(std::move(piece)) {
    if (!file_->waits()) return;
    // DuckDB's reader fetches a row group as it starts on it, so the first rows are read ahead.
    duckdb::vector<duckdb::LogicalType> types;
    for (const ScanColumn& column : file_->request->scan.columns) types.push_back(column.type);
    first_.Initialize(file_->request->scan.context, types);
    begun_ = std::async(std::launch::async, [this] {
      for (int reads = 0; reads < kMaxReadsAhead && first_.size() == 0; ++reads) {
        first_.Reset();
        if (!ReadNow(first_)) return false;
      }
      return true;
    });
  }

  bool Read(duckdb::DataChunk& rows) override {
    if (!begun_.valid()) return ReadNow(rows);
    const bool more = begun_.get();
    rows.Reference(first_);
    return more;
  }

 private:
  bool ReadNow(duckdb::DataChunk& rows) {
    bool more = false;
    source_.Guard(file_->info, [&] { more = ReadNaming(*piece_, file_->info.url, rows); });
    return more;
  }

  const files::Source& source_;
  std::shared_ptr<File> file_;
  std::unique_ptr<Piece> piece_;
  duckdb::DataChunk first_;
  std::future<bool> begun_;
};

PlainQueue::PlainQueue(PlainFiles source, PathFilter filter, ScanRequest request,
                       std::vector<std::optional<size_t>> places)
    : source_(std::move(source)),
      request_(std::move(request)),
      places_(std::move(places)),
      parquet_(request_.context),
      budget_bytes_(request_.env.memory.limit_bytes() / 8),
      wanted_(request_.context, *source_, std::move(filter), request_.counts) {}

std::shared_ptr<PlainQueue::File> PlainQueue::Open(storage::ObjectInfo info) const {
  auto file = std::make_shared<File>(std::move(info));
  FileRequest& request = file->request.emplace(FileRequest{.scan = request_, .task = file->task});
  source_->Guard(file->info, [&] {
    for (size_t i = 0; i < places_.size(); ++i) {
      const ScanColumn& column = request_.columns[i];
      std::optional<duckdb::Value>& known = request.known.emplace_back();
      if (!places_[i]) {
        known = duckdb::Value(column.type);
      } else if (const auto value = source_->ValueOf(*places_[i], file->info)) {
        known = ToValue(*value, column.field.type);
      }
      if (known && column.filter && !Passes(request_.context, *column.filter, *known)) return;
    }
    file->reader = source_->Open(file->info, ProjectionOf(request).fields);
  });
  if (!file->reader ||
      std::ranges::count(request.known, false, &std::optional<duckdb::Value>::has_value) == 0)
    return file;
  file->bytes = file->reader->plain_parquet();
  if (!file->bytes) return file;
  request.plain = ToOpenFileInfo(*file->bytes);
  try {
    file->parquet = parquet_.Open(request);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    // Arrow's reader has taken the footer, so it may cope with the rest too.
    const Code code = Describe(exception, "").code;
    if (code == Code::kUnavailable || code == Code::kCancelled) throw;
  }
  return file;
}

// The window widens as files are used up, so that LIMIT opens few.
void PlainQueue::OpenAhead() {
  const files::Batch* batch = source_->batch();
  const int64_t window =
      batch != nullptr ? batch->at_once() : std::min(kMaxFilesOpening, 1 + files_read_);
  // Requests that leave together cost both ends fewer wake-ups.
  if (std::ssize(opening_) > window - window / 2) return;
  for (int64_t held = HeldBytes(opening_); std::ssize(opening_) < window && held < budget_bytes_;) {
    std::optional<storage::ObjectInfo> info = wanted_.Next();
    if (!info) break;
    const int64_t bytes = std::min(info->size * 4, 2 * files::kChunkBytes);
    held += bytes;
    opening_.emplace_back(openers_.Start([this, file = *std::move(info)] { return Open(file); }),
                          bytes);
  }
}

bool PlainQueue::NextFile() {
  do {
    OpenAhead();
    if (opening_.empty()) return false;
    std::future<std::shared_ptr<File>> next = std::move(opening_.front().first);
    opening_.pop_front();
    file_ = next.get();
    if (!file_->reader) wanted_.Reject();
  } while (!file_->reader);
  ++request_.counts->files_scanned;
  listed_bytes_ += file_->info.size;
  if (++files_read_ == kHeapOfFiles && listed_bytes_ < kHeapOfFiles * kTinyFileBytes &&
      source_->batch() == nullptr) {
    source_->findings().Notice(
        "tiny", Format("{} has a thousand or more files of about {} each, and each costs a "
                       "request; loaded into a table, they would be read faster",
                       source_->label(), FormatBytes(listed_bytes_ / kHeapOfFiles)));
  }
  return true;
}

bool PlainQueue::AddPiece(duckdb::ExecutionContext& execution) {
  while (file_ || NextFile()) {
    std::unique_ptr<Piece> piece;
    if (file_->parquet) {
      piece = file_->parquet->NextPiece(execution);
    } else if (files::Reader::Part part = file_->reader->NextPart()) {
      piece = MakeArrowPiece(*file_->request,
                             [part = std::move(part)](const table::Schema& /*projection*/) mutable {
                               return ArrowRows{.next = std::move(part)};
                             });
    }
    if (piece) {
      ready_.emplace_back(std::make_unique<FilePiece>(*source_, file_, std::move(piece)),
                          std::min(file_->info.size, kMaxPieceBytes));
      return true;
    }
    file_.reset();
  }
  return false;
}

bool PlainQueue::MayRunAhead() const {
  return file_ && file_->waits() &&
         ready_.size() < std::min<uint64_t>(kIoThreads, 1 + next_number_) &&
         HeldBytes(ready_) + kMaxPieceBytes < budget_bytes_;
}

PlainQueue::Turn PlainQueue::Next(duckdb::ExecutionContext& execution) {
  const std::scoped_lock lock(mutex_);
  // No thread may carry on past a file that another failed to open.
  if (failure_) std::rethrow_exception(failure_);
  try {
    while ((ready_.empty() || MayRunAhead()) && AddPiece(execution)) {
    }
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  if (ready_.empty()) return {.number = next_number_};
  Turn turn{.piece = std::move(ready_.front().first), .number = next_number_++};
  ready_.pop_front();
  return turn;
}

}  // namespace tarn::engine
