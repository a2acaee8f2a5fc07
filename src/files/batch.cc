#include "files/batch.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

namespace tarn::files {

// It offers no plain_parquet(), since rows that DuckDB filters as it reads could not be counted.
class Batch::Counter final : public Reader {
 public:
  Counter(Batch& batch, size_t file, std::unique_ptr<Reader> reader)
      : batch_(batch), file_(file), reader_(std::move(reader)) {}

  Shape Infer(bool all_rows) override { return reader_->Infer(all_rows); }
  bool typed() const override { return reader_->typed(); }
  void Select(std::vector<table::Field> wanted) override { reader_->Select(std::move(wanted)); }

  Part NextPart() override {
    Part part = reader_->NextPart();
    if (!part) return part;
    return [&batch = batch_, file = file_, rows = rows_, part = std::move(part)] {
      std::shared_ptr<arrow::RecordBatch> next = part();
      const std::scoped_lock lock(batch.mutex_);
      if (next) *rows += next->num_rows();
      batch.rows_[file] = std::max(batch.rows_[file], *rows);
      return next;
    };
  }

 private:
  Batch& batch_;
  size_t file_;
  std::unique_ptr<Reader> reader_;
  std::shared_ptr<int64_t> rows_ = std::make_shared<int64_t>();
};

Batch::Batch(std::vector<storage::ObjectInfo> files, int64_t at_once)
    : files_(std::move(files)), at_once_(at_once), rows_(files_.size()) {
  TARN_CHECK(std::ranges::is_sorted(files_, {}, &storage::ObjectInfo::url));
}

std::unique_ptr<Reader> Batch::Count(const std::string& url, std::unique_ptr<Reader> reader) {
  return std::make_unique<Counter>(*this, Find(url), std::move(reader));
}

int64_t Batch::RowsOf(size_t file) const {
  const std::scoped_lock lock(mutex_);
  return rows_.at(file);
}

void Batch::NoteFailure(const std::string& url, const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_.emplace(Find(url), error);
}

std::optional<Batch::Failure> Batch::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

size_t Batch::Find(const std::string& url) const {
  const auto found = std::ranges::lower_bound(files_, url, {}, &storage::ObjectInfo::url);
  TARN_CHECK(found != files_.end() && found->url == url);
  return static_cast<size_t>(found - files_.begin());
}

}  // namespace tarn::files
