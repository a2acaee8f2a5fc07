// Copies the rows of a table that no lake holds, for tests/test_corpus.py. `reader` goes through
// scan::Reader to an Arrow stream, and `engine` through SQL to a Parquet file.
//
//   scan_table reader|engine OUTPUT iceberg METADATA_FILE TABLE_FOLDER [SNAPSHOT_ID]
//   scan_table reader|engine OUTPUT parquet FILE SCHEMA_JSON NAME_MAPPING_JSON

#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <iostream>
#include <span>

#include "base/arrow_status.h"
#include "engine/engine.h"
#include "iceberg/schema_json.h"
#include "iceberg/table.h"
#include "scan/reader.h"
#include "support/one_table.h"
#include "support/test_env.h"
#include "table/arrow_schema.h"

namespace tarn::test {
namespace {

using TablePtr = std::shared_ptr<const table::Table>;

class OneFile : public table::Table {
 public:
  OneFile(table::Schema schema, table::ScanTask task)
      : schema_(std::move(schema)), task_(std::move(task)) {}

  const table::Schema& schema() const override { return schema_; }
  std::string Identity() const override { return task_.file.path; }
  std::optional<int64_t> EstimateRows() const override { return std::nullopt; }
  std::vector<table::ScanTask> PlanScan(const table::Predicate&) const override { return {task_}; }

 private:
  table::Schema schema_;
  table::ScanTask task_;
};

class Discard : public engine::ResultSink {
  void Begin(const engine::ResultHeader&) override {}
  void Row(std::span<const engine::Cell>) override {}
  void End() override {}
};

TablePtr Open(const storage::Env& env, std::span<const std::string> arguments) {
  const std::string& file = arguments[1];
  if (arguments[0] == "iceberg") {
    iceberg::ReadOptions options{.moved_to = arguments[2]};
    if (arguments.size() > 3) options.snapshot_id = iceberg::SnapshotId{std::stoll(arguments[3])};
    return iceberg::OpenTable(env, file, options);
  }
  TARN_CHECK(arguments.size() > 3);
  return std::make_shared<OneFile>(
      iceberg::ParseSchema(arguments[2]),
      table::ScanTask{.file = {.path = file, .size_bytes = env.store.Stat(file).size},
                      .name_mapping = std::make_shared<table::NameMapping>(
                          iceberg::ParseNameMapping(arguments[3]))});
}

void CopyWithReader(const storage::Env& env, const table::Table& table, const std::string& output) {
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(
      Unwrap(arrow::io::FileOutputStream::Open(output)), table::ToArrow(table.schema())));
  scan::PositionDeletes deletes(env);
  for (const table::ScanTask& task : table.PlanScan({})) {
    scan::Reader reader(env, task, table.schema(), deletes);
    while (const auto batch = reader.Next()) {
      Check(batch->ValidateFull());
      Check(writer->WriteRecordBatch(*batch));
    }
  }
  Check(writer->Close());
}

void CopyWithEngine(const TestEnv& test, const TablePtr& table, const std::string& output) {
  engine::Engine engine({.env = test.env(), .cache_folder = test.folder().path()});
  OneTable tables(table);
  Discard sink;
  engine::Session(engine).Run(Format("COPY t TO $path${}$path$ (FORMAT parquet)", output), tables,
                              sink);
}

void Run(std::span<const std::string> arguments) {
  TARN_CHECK(arguments.size() >= 5);
  const TestEnv test;
  const TablePtr table = Open(test.env(), arguments.subspan(2));
  if (arguments[0] == "reader") {
    CopyWithReader(test.env(), *table, arguments[1]);
  } else {
    CopyWithEngine(test, table, arguments[1]);
  }
}

}  // namespace
}  // namespace tarn::test

int main(int count, char** arguments) {
  try {
    tarn::test::Run(std::vector<std::string>(arguments + 1, arguments + count));
  } catch (const tarn::Error& error) {
    std::cerr << (error.code() == tarn::Code::kUnsupported ? "unsupported: " : "error: ")
              << error.what() << '\n';
    return 1;
  }
}
