#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "codec/avro_columns.h"
#include "codec/avro_file.h"
#include "codec/avro_reader.h"
#include "support/memory_store.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

using codec::AvroEncoder;

constexpr std::string_view kPlainSchema =
    R"({"type":"record","name":"r","fields":[{"name":"a","type":"long","field-id":1},)"
    R"({"name":"b","type":["null","string"],"field-id":2}]})";
constexpr std::string_view kLogicalSchema =
    R"({"type":"record","name":"r","namespace":"n","fields":[)"
    R"({"name":"a","type":{"type":"int","logicalType":"date"}},)"
    R"({"name":"b","type":{"type":"long","logicalType":"timestamp-micros"}},)"
    R"({"name":"c","type":{"type":"long","logicalType":"time-micros"}},)"
    R"({"name":"d","type":{"type":"fixed","name":"f","size":2,"logicalType":"decimal","precision":4,"scale":1}},)"
    R"({"name":"e","type":"n.f"},{"name":"f","type":{"type":"enum","name":"e","symbols":["x"]}},)"
    R"({"name":"g","type":"boolean"},{"name":"h","type":"float"},{"name":"i","type":"double"},)"
    R"({"name":"j","type":{"type":"fixed","name":"u","size":1}},{"name":"k","type":"bytes"}]})";
constexpr std::string_view kNestedSchema =
    R"({"type":"record","name":"r","fields":[)"
    R"({"name":"a","type":{"type":"map","values":{"type":"array","items":["null","int"]}}},)"
    R"({"name":"b","type":{"type":"array","logicalType":"map","items":{"type":"record","name":"e",)"
    R"("fields":[{"name":"key","type":"int"},{"name":"value","type":["null",)"
    R"({"type":"record","name":"s","fields":[{"name":"x","type":"null"},{"name":"y","type":"long"}]}]}]}}}]})";

void WritePlain(AvroEncoder& out) {
  out.WriteLong(-300);
  out.WriteOptionalBytes("text");
}

void WriteLogical(AvroEncoder& out) {
  for (const int64_t value : {-1, 1 << 30, 5}) out.WriteLong(value);
  out.WriteFixed("\x01\x02\xFF\xFE");
  out.WriteLong(0);
  out.WriteBoolean(true);
  out.WriteFloat(1);
  out.WriteDouble(2);
  out.WriteFixed("u");
  out.WriteBytes("bytes");
}

void WriteNested(AvroEncoder& out) {
  const std::vector<std::optional<int64_t>> numbers = {1, std::nullopt};
  out.WriteArray(std::vector{"a", "b"}, [&](const char* key) {
    out.WriteBytes(key);
    out.WriteArray(numbers, [&](const auto& number) { out.WriteOptionalLong(number); });
  });
  out.WriteArray(numbers, [&](const auto& number) {
    out.WriteLong(number.value_or(0));
    out.WriteOptionalLong(number);
  });
}

std::vector<std::string> Files() {
  Random random(1);
  std::vector<std::string> files;
  for (const auto& [schema, write] :
       {std::pair(kPlainSchema, &WritePlain), std::pair(kLogicalSchema, &WriteLogical),
        std::pair(kNestedSchema, &WriteNested)}) {
    codec::AvroWriter writer(schema, {}, random);
    write(writer.StartRecord());
    write(writer.StartRecord());
    files.push_back(writer.Finish());
  }
  return files;
}

void ReadRows(std::string_view file) {
  static Random random(1);
  static MemoryBudget memory(1 << 30);
  test::MemoryStore store;
  store.Put("f", file);
  const storage::Env env{store, SystemClock(), random, memory, 1};
  const auto reader = codec::OpenAvro(env, "f", std::ssize(file), 0);
  codec::FileReader::Selection selection;
  for (int i = 0; i < reader->schema()->num_fields(); ++i) {
    if (file.size() % 16 != static_cast<size_t>(i)) selection.columns.push_back(i);
  }
  reader->Select(std::move(selection));
  while (const auto batch = reader->Next().rows) TARN_CHECK(batch->num_rows() > 0);
}

void ReadContainer(std::string_view file) {
  ReadRows(file);
  const codec::AvroReader reader(file);
  reader.ForEach([&](codec::AvroDecoder& record) { record.Skip(reader.schema()); });
}

}  // namespace

std::string UnpackAvro(std::string_view file) {
  const codec::AvroReader reader(file);
  std::string records;
  char count = 0;
  reader.ForEach([&](codec::AvroDecoder& record) {
    codec::AvroDecoder start = record;
    record.Skip(reader.schema());
    records += start.ReadFixed(start.remaining() - record.remaining());
    ++count;
  });
  return reader.header().at("avro.schema") + '\0' + count + records;
}

std::string PackAvro(std::string_view unpacked) {
  const size_t end = std::min(unpacked.find('\0'), unpacked.size());
  const std::string marker(codec::kAvroSyncBytes, 'm');
  AvroEncoder file;
  file.WriteFixed("Obj\x01");
  file.WriteArray(std::vector{unpacked.substr(0, end)}, [&](std::string_view schema) {
    file.WriteBytes("avro.schema");
    file.WriteBytes(schema);
  });
  file.WriteFixed(marker);
  if (end + 1 < unpacked.size()) {
    file.WriteCount(static_cast<uint8_t>(unpacked[end + 1]));
    file.WriteBytes(unpacked.substr(end + 2));
    file.WriteFixed(marker);
  }
  return file.bytes();
}

Targets AvroTargets() {
  return {
      {"avro_schema",
       {[] {
          return std::vector{std::string(kPlainSchema), std::string(kLogicalSchema),
                             std::string(kNestedSchema)};
        },
        [](std::string_view text) {
          const auto type = codec::ParseAvroSchema(text);
          if (type->kind == codec::AvroType::Kind::kRecord) codec::AvroFields(*type);
        }}},
      {"avro_container",
       {[] { return std::vector{Files().front(), PackAvro(UnpackAvro(Files().front()))}; },
        ReadContainer}},
      {"avro_data",
       {[] {
          std::vector<std::string> files = Files();
          for (std::string& file : files) file = UnpackAvro(file);
          return files;
        },
        [](std::string_view unpacked) { ReadRows(PackAvro(unpacked)); }}},
  };
}

}  // namespace tarn::fuzz
