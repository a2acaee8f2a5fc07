#pragma once

#include <arrow/io/file.h>
#include <arrow/table.h>
#include <gtest/gtest.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/batches.h"
#include "support/test_env.h"
#include "table/scan_task.h"
#include "write/data_writer.h"
#include "write/delete_writer.h"
#include "write/vector_writer.h"

namespace tarn::test {

// Makes data files and delete files, and tasks that read them.
class ScanFixture : public TestEnv {
 public:
  using Deletes = std::shared_ptr<const table::DataFile>;

  static table::ScanTask TaskOf(const table::DataFile& file) {
    return {.file = file, .recorded_path = file.path};
  }

  table::ScanTask Write(const table::Schema& schema, const std::string& rows,
                        const write::WriterOptions& options = {}) const {
    write::DataWriter writer(env(), schema, Url("data"), options);
    writer.Write(*BatchOf(schema, rows));
    return TaskOf(writer.Finish());
  }

  // As Arrow writes it, with its own schema stored in the footer.
  table::ScanTask WriteForeign(const std::shared_ptr<arrow::RecordBatch>& batch, bool int96 = false,
                               const std::shared_ptr<parquet::WriterProperties>& properties =
                                   parquet::default_writer_properties()) const {
    parquet::ArrowWriterProperties::Builder builder;
    builder.store_schema();
    if (int96) builder.enable_deprecated_int96_timestamps();
    return WriteWith(batch->num_rows(), [&](const auto& file) {
      Check(parquet::arrow::WriteTable(*Unwrap(arrow::Table::FromRecordBatches({batch})),
                                       arrow::default_memory_pool(), file, 1 << 20, properties,
                                       builder.build()));
    });
  }

  table::ScanTask WriteWith(int64_t rows, const auto& write) const {
    const std::string name = env().random.Uuid() + ".parquet";
    const std::filesystem::path path = folder().path() / name;
    const auto file = Unwrap(arrow::io::FileOutputStream::Open(path));
    write(file);
    Check(file->Close());
    return TaskOf(
        {.path = Url(name), .rows = rows, .size_bytes = static_cast<int64_t>(file_size(path))});
  }

  Deletes DeletePositions(const std::map<std::string, std::vector<uint64_t>>& positions) const {
    std::map<std::string, roaring::Roaring64Map> rows;
    for (const auto& [path, list] : positions) rows[path].addMany(list.size(), list.data());
    return std::make_shared<table::DataFile>(write::WritePositionDeletes(env(), Url("data"), rows));
  }

  // One Puffin file, with a vector for each path.
  std::vector<Deletes> DeleteByVectors(
      const std::map<std::string, std::vector<uint64_t>>& positions) const {
    std::map<std::string, roaring::Roaring64Map> rows;
    for (const auto& [path, list] : positions) rows[path].addMany(list.size(), list.data());
    std::vector<Deletes> vectors;
    for (const table::DataFile& file : write::WriteDeletionVectors(env(), Url("data"), rows)) {
      vectors.push_back(std::make_shared<table::DataFile>(file));
    }
    return vectors;
  }

  // Adds to `task` a file that deletes `rows`, comparing all of `key`.
  void DeleteEqual(table::ScanTask& task, const table::Schema& key, const std::string& rows) const {
    table::DataFile file = Write(key, rows).file;
    file.content = table::FileContent::kEqualityDeletes;
    for (const table::Field& field : key.fields) {
      file.equality_ids.push_back(field.id);
      if (table::Schema{task.equality_fields}.Find(field.id) == nullptr)
        task.equality_fields.push_back(field);
    }
    task.deletes.Add(std::make_shared<table::DataFile>(file));
  }
};

}  // namespace tarn::test
