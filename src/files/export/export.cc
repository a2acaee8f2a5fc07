#include "files/export/export.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "base/log.h"
#include "files/export/writer.h"
#include "files/hive.h"
#include "files/shape.h"
#include "files/spec.h"
#include "files/text/record.h"
#include "table/arrow_schema.h"

namespace tarn::files {
namespace {

using Key = std::vector<std::optional<std::string>>;

constexpr size_t kMaxFilesFinishing = 16;
constexpr int64_t kBytesPerFinishingFile = 256 << 20;

// The engine asks a change for its table, to learn the columns.
class NoRows final : public table::Table {
 public:
  explicit NoRows(table::Schema schema) : schema_(std::move(schema)) {}

  const table::Schema& schema() const override { return schema_; }
  std::string Identity() const override { return "export"; }
  std::optional<int64_t> EstimateRows() const override { return 0; }
  std::vector<table::ScanTask> PlanScan(const table::Predicate& /*filter*/) const override {
    return {};
  }

 private:
  table::Schema schema_;
};

// It leads to no folder outside the destination, and no glob could be mistaken for it.
std::string WithPartitionId(const Destination& to, const Key& key) {
  std::string id;
  for (const std::optional<std::string>& part : key) {
    if (!part)
      throw Error(Code::kInvalid, "a row's partition is NULL; give it a value with coalesce()");
    id += (&part == key.data() ? "" : "_") + *part;
  }
  const size_t first = to.url.find(kPartitionId);
  std::string url = to.url;
  for (size_t at = first; at != std::string::npos; at = url.find(kPartitionId, at + id.size())) {
    url.replace(at, kPartitionId.size(), id);
  }
  const auto is_odd = [&](unsigned char c) {
    return c < ' ' || c == '*' || c == '?' || c == '{' || c == '}' || (c == '/' && to.of_table);
  };
  const std::string rest = url.substr(to.url.rfind('/', first)) + "/";
  if (std::ranges::any_of(id, is_odd) || rest.find("//") != std::string::npos ||
      rest.find("/./") != std::string::npos || rest.find("/../") != std::string::npos) {
    throw Error(Code::kInvalid,
                "the partition {} cannot be part of a file's name; use partition_strategy = "
                "'hive', which escapes it",
                Excerpt(id));
  }
  return url;
}

class Export final : public table::InsertOnly {
 public:
  Export(Destination destination, std::vector<table::Field> columns) : to_(std::move(destination)) {
    AssignIds(columns);
    for (size_t i = 0; i + to_.keys < columns.size(); ++i) {
      const bool in_folder = std::ranges::count(to_.hive_columns, columns[i].name) > 0;
      if (in_folder && columns[i].type.kind > table::TypeKind::kUuid) {
        throw Error(Code::kUnsupported,
                    "a folder's name cannot hold the {} of the column {}; cast it to text",
                    table::ToString(columns[i].type), columns[i].name);
      }
      if (in_folder && !to_.files_hold_keys) continue;
      written_.push_back(static_cast<int>(i));
      schema_.fields.push_back(columns[i]);
    }
    if (written_.empty())
      throw Error(Code::kInvalid,
                  "every column is a partition's, so the files would have none; add one");
    target_ = std::make_shared<NoRows>(table::Schema{std::move(columns)});
    if (to_.keys == 0) Open({});
  }

  ~Export() override {
    writer_.reset();
    finishing_.clear();
    if (finished_) return;
    for (const std::string& url : added_) {
      try {
        to_.store->Delete(url);
      } catch (const Error&) {
        log::Warning(
            Format("{} holds part of the rows of a statement that failed; delete it", url));
      }
    }
  }

  std::shared_ptr<const table::Table> Target() override { return target_; }

  std::unique_ptr<table::Inserter> NewInserter() override {
    struct Lane final : table::Inserter {
      explicit Lane(Export& all) : all(all) {}
      void Write(const std::shared_ptr<arrow::RecordBatch>& rows) override { all.Write(*rows); }
      void Finish() override {}
      Export& all;
    };
    return std::make_unique<Lane>(*this);
  }

  void Finish() override {
    Close();
    Await(0);
    finished_ = true;
    if (!to_.of_table || !replaces()) return;
    for (const std::string& url : named_) {
      if (!HasIdInName()) {
        DeleteSuccessors(url);
      } else if (const std::string next = WithInfix(url, ".1");
                 !named_.contains(next) && Exists(next)) {
        log::Warning(Format(
            "{} is replaced, but the table also reads {}; delete that if it is an earlier insert's",
            url, next));
      }
    }
  }

 private:
  Key KeyAt(const arrow::RecordBatch& rows, int64_t row) const {
    Key key;
    for (const auto& column : std::span(rows.columns()).last(to_.keys)) {
      key.push_back(column->IsNull(row)
                        ? std::nullopt
                        : std::optional(std::string(table::ValueBytes(*column, row))));
    }
    return key;
  }

  void Write(const arrow::RecordBatch& rows) {
    const std::shared_ptr<arrow::RecordBatch> data = Unwrap(rows.SelectColumns(written_));
    for (size_t i = 0; i < written_.size(); ++i) {
      if (!schema_.fields[i].required || data->column(static_cast<int>(i))->null_count() == 0)
        continue;
      throw Error(Code::kInvalid, "the column {} is NOT NULL, but a row has no value for it",
                  schema_.fields[i].name);
    }
    const std::scoped_lock lock(mutex_);
    for (int64_t start = 0; start < rows.num_rows();) {
      const Key key = KeyAt(rows, start);
      if (!writer_ || key != key_) Open(key);
      const auto rest = std::views::iota(start, rows.num_rows());
      const int64_t count =
          std::ranges::partition_point(rest, [&](int64_t row) { return KeyAt(rows, row) == key; }) -
          rest.begin();
      writer_->Write(*data->Slice(start, count));
      start += count;
    }
  }

  std::string UrlFor(const Key& key) const {
    if (to_.hive_columns.empty()) return key.empty() ? to_.url : WithPartitionId(to_, key);
    std::string url = to_.url;
    for (size_t i = 0; i < key.size(); ++i) url += FolderFor(to_.hive_columns[i], key[i]);
    return url + to_.env.random.Uuid() + to_.hive_extension;
  }

  // Absent with no right to read. The conditional write then decides alone.
  std::optional<bool> Find(const std::string& url) const {
    try {
      to_.store->Stat(url);
      return true;
    } catch (const Error& error) {
      if (error.code() == Code::kDenied) return std::nullopt;
      if (error.code() != Code::kNotFound) throw;
      return false;
    }
  }
  bool Exists(const std::string& url) const { return Find(url) == true; }
  bool MayExist(const std::string& url) const { return Find(url) != false; }

  void DeleteSuccessors(const std::string& url) const {
    int last = 0;
    while (Exists(WithInfix(url, Format(".{}", last + 1)))) ++last;
    for (; last > 0; --last) {
      to_.store->Delete(WithInfix(url, Format(".{}", last)));
    }
  }

  void Open(const Key& key) {
    Close();
    key_ = key;
    const std::string first = url_ = UrlFor(key);
    if (!named_.insert(first).second) {
      throw Error(Code::kInvalid,
                  "two partitions would both be written to {}; give them distinct names", first);
    }
    for (int number = 1;
         to_.if_exists != IfExists::kReplace && to_.hive_columns.empty() && Exists(url_);
         ++number) {
      if (to_.if_exists == IfExists::kFail) RefuseTaken(url_);
      url_ = WithInfix(first, Format(".{}", number));
    }
    writer_ = MakeWriter(
        {.env = to_.env,
         .url = url_,
         .upload = replaces() ? to_.store->StartUpload(url_) : to_.store->StartNewUpload(url_),
         .schema = schema_,
         .options = to_.options,
         .parquet = to_.parquet});
    is_new_ = !replaces() || (!key.empty() && !MayExist(url_));
  }

  // Then `1.csv` and `1.1.csv` may be two partitions' files.
  bool HasIdInName() const {
    return to_.url.find(kPartitionId, to_.url.rfind('/')) != std::string::npos;
  }
  bool replaces() const { return to_.if_exists == IfExists::kReplace && to_.hive_columns.empty(); }

  [[noreturn]] static void RefuseTaken(const std::string& url) {
    throw Error(Code::kExists,
                "{} exists already; set s3_truncate_on_insert = 1 to replace it, or "
                "s3_create_new_file_on_insert = 1 to add a numbered file",
                url);
  }

  void Close() {
    if (!writer_) return;
    Await(std::min<size_t>(kMaxFilesFinishing,
                           to_.env.memory.limit_bytes() / kBytesPerFinishingFile));
    finishing_.push_back(std::async(std::launch::async, [this, url = url_, is_new = is_new_,
                                                         writer = std::move(writer_)]() mutable {
      try {
        std::exchange(writer, nullptr)->Finish();
      } catch (const Error& error) {
        if (error.code() != Code::kExists) throw;
        if (to_.if_exists == IfExists::kFail) RefuseTaken(url);
        throw Error(Code::kConflict, "another writer took the name {} first; try again", url);
      }
      const std::scoped_lock lock(added_mutex_);
      if (is_new) added_.push_back(url);
    }));
  }

  void Await(size_t left) {
    while (finishing_.size() > left) {
      std::future<void> oldest = std::move(finishing_.front());
      finishing_.pop_front();
      oldest.get();
    }
  }

  Destination to_;
  std::shared_ptr<const table::Table> target_;
  table::Schema schema_;      // Of the files.
  std::vector<int> written_;  // Its columns' places in the rows.

  std::mutex mutex_;
  Key key_;
  std::string url_;
  bool is_new_ = false;
  std::set<std::string> named_;
  std::unique_ptr<Writer> writer_;
  std::deque<std::future<void>> finishing_;
  std::mutex added_mutex_;
  std::vector<std::string> added_;
  bool finished_ = false;
};

}  // namespace

std::shared_ptr<table::RowChange> StartExport(Destination destination,
                                              std::vector<table::Field> columns) {
  return std::make_shared<Export>(std::move(destination), std::move(columns));
}

}  // namespace tarn::files
