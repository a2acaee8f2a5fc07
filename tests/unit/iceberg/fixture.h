#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "iceberg/snapshot_change.h"
#include "iceberg/table.h"
#include "support/errors.h"
#include "support/fake_clock.h"
#include "support/memory_store.h"

namespace tarn::iceberg {

using test::ThrowsError;

inline table::Field Column(int32_t id, const std::string& name, std::string_view type) {
  return {.id = table::FieldId{id}, .name = name, .type = table::ParsePrimitiveType(type)};
}

inline PartitionField PartitionBy(int32_t source_id, std::string_view transform,
                                  int32_t id = 1000) {
  return {.source_id = table::FieldId{source_id},
          .id = table::FieldId{id},
          .name = "p" + std::to_string(id),
          .transform = ParseTransform(transform)};
}

inline table::DataFile Data(const std::string& path, int64_t rows = 1) {
  return {.path = path, .rows = rows, .size_bytes = 100};
}

inline table::DataFile DeletesOf(const std::string& data_path, const std::string& path) {
  return {.content = table::FileContent::kPositionDeletes,
          .path = path,
          .rows = 1,
          .size_bytes = 10,
          .referenced_data_file = data_path};
}

inline table::DataFile VectorOf(const std::string& data_path, const std::string& path,
                                int64_t offset = 4) {
  table::DataFile file = DeletesOf(data_path, path);
  file.format = table::FileFormat::kPuffin;
  file.blob = table::ByteRange{.offset = offset, .length = 3};
  return file;
}

inline table::DataFile EqualityDeletes(const std::string& path) {
  return {.content = table::FileContent::kEqualityDeletes,
          .path = path,
          .equality_ids = {table::FieldId{1}}};
}

inline table::DataFile In(table::DataFile file, int32_t spec_id,
                          std::vector<table::Literal> partition) {
  file.spec_id = spec_id;
  file.partition = std::move(partition);
  return file;
}

// A store in memory and a clock that stands still.
class World {
 public:
  test::MemoryStore store;
  test::FakeClock clock;
  Random random{1};
  MemoryBudget memory{1 << 20};
  storage::Env env{store, clock, random, memory, 2};
};

// One table, changed with no catalog. Each version goes through its JSON form.
class TableFixture : public testing::Test, public World {
 protected:
  void Create(const table::Schema& schema = {{Column(1, "id", "long")}},
              const std::vector<PartitionField>& partition = {}, const Properties& properties = {},
              int32_t format_version = 2) {
    metadata = nullptr;
    Edit({.create = NewTable{"s3://b/t", schema, partition, format_version},
          .set_properties = properties});
  }

  const Snapshot& Edit(SnapshotEdit edit) {
    edit.table = {"db", "t"};
    edit.snapshot_id = NewSnapshotId(random);
    const SnapshotChange change(edit);
    std::vector<std::string> written;
    change.CheckConflicts(env, metadata.get());
    Update(change.Prepare(env, metadata.get(), written));
    return *metadata->FindSnapshot(edit.snapshot_id);
  }

  const Snapshot& Add(std::vector<table::DataFile> files) {
    return Edit({.added_files = std::move(files),
                 .expected = ExpectedHead{metadata->current_snapshot_id()}});
  }

  void Update(const TableCommit& commit) {
    TARN_CHECK(CanApply(commit, metadata.get()));
    const std::string json = ToJson(Apply(commit, metadata.get(), NowMs(clock)));
    metadata = std::make_shared<Metadata>(ParseMetadata(json, Format("s3://b/t/{}", ++version_)));
  }

  std::vector<table::ScanTask> Plan(const table::Predicate& filter = {}) {
    return Table(env, metadata).PlanScan(filter);
  }

  // Such as {"a", "b -d1 -d2"}, sorted.
  std::vector<std::string> Planned(const table::Predicate& filter = {}) {
    std::vector<std::string> lines;
    for (const table::ScanTask& task : Plan(filter)) {
      std::set<std::string> deletes;
      for (const auto& file : task.deletes.All(task.recorded_path)) deletes.insert(file->path);
      std::string& line = lines.emplace_back(task.file.path);
      for (const std::string& path : deletes) line += " -" + path;
    }
    std::ranges::sort(lines);
    return lines;
  }

  MetadataPtr metadata;

 private:
  int version_ = 0;
};

}  // namespace tarn::iceberg
