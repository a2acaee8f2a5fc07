#include "sample_table.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "iceberg/snapshot_change.h"
#include "support/fake_clock.h"

namespace tarn::fuzz {
namespace {

using table::FieldId;
using table::TypeKind;

table::Field Column(int32_t id, std::string name, std::string_view type) {
  return {.id = FieldId{id}, .name = std::move(name), .type = table::ParsePrimitiveType(type)};
}

iceberg::NewTable Definition(int32_t format_version) {
  table::Field key = Column(8, "key", "string");
  key.required = true;
  const table::Field list{
      FieldId{9}, "value", {.kind = TypeKind::kList, .children = {Column(10, "element", "uuid")}}};
  table::Schema schema{
      {Column(1, "id", "long"),
       Column(2, "ts", "timestamptz"),
       Column(3, "data", "string"),
       Column(4, "price", "decimal(9, 2)"),
       {FieldId{5}, "s", {.kind = TypeKind::kStruct, .children = {Column(7, "x", "double")}}},
       {FieldId{6}, "m", {.kind = TypeKind::kMap, .children = {key, list}}}}};
  if (format_version >= 3) {
    schema.fields[1].initial_default = schema.fields[1].write_default = int64_t{1};
    schema.fields[3].write_default = table::Int128{150};
  }
  return {
      .location = "/t",
      .schema = schema,
      .partition_fields = {{FieldId{2}, FieldId{1000}, "ts_day", iceberg::ParseTransform("day")},
                           {FieldId{3}, FieldId{1001}, "data", iceberg::ParseTransform("identity")},
                           {FieldId{4}, FieldId{1002}, "cut",
                            iceberg::ParseTransform("truncate[10]")}},
      .format_version = format_version};
}

table::DataFile File(std::string path, table::FileContent content) {
  const std::string bound = table::ToBytes(int64_t{7}, {TypeKind::kLong});
  return {.content = content,
          .path = std::move(path),
          .rows = 5,
          .size_bytes = 100,
          .partition = {int64_t{3}, std::string("a"), table::Int128{10}},
          .stats = {{FieldId{1}, {40, 5, 0, 0, bound, bound}}},
          .split_offsets = {4}};
}

}  // namespace

iceberg::MetadataPtr SampleTable(int32_t format_version, storage::ObjectStore& store) {
  test::FakeClock clock;
  Random random(format_version);
  MemoryBudget memory(1 << 20);
  const storage::Env env{store, clock, random, memory, 1};
  iceberg::MetadataPtr table;
  const auto commit = [&](iceberg::SnapshotEdit edit) {
    edit.table = {"db", "t"};
    edit.snapshot_id = iceberg::NewSnapshotId(random);
    std::vector<std::string> written;
    const auto change = iceberg::SnapshotChange(std::move(edit)).Prepare(env, table.get(), written);
    table = std::make_shared<iceberg::Metadata>(iceberg::ParseMetadata(
        ToJson(Apply(change, table.get(), iceberg::NowMs(clock))), "/t/metadata/v.json"));
  };
  commit(
      {.create = Definition(format_version),
       .added_files = {File("/t/a", table::FileContent::kData)},
       .set_properties = {{"schema.name-mapping.default", R"([{"field-id":1,"names":["id"]}])"}}});
  if (format_version == 1) return table;

  table::DataFile deletes = File("/t/d", table::FileContent::kPositionDeletes);
  deletes.referenced_data_file = "/t/a";
  if (format_version >= 3) {
    deletes.format = table::FileFormat::kPuffin;
    deletes.blob = {.offset = 4, .length = 40};
  }
  commit(
      {.added_files = {deletes}, .expected = iceberg::ExpectedHead{table->current_snapshot_id()}});
  return table;
}

}  // namespace tarn::fuzz
