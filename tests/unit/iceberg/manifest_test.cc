#include <cmath>

#include "codec/avro_file.h"
#include "iceberg/fixture.h"
#include "iceberg/manifest_list.h"
#include "iceberg/manifest_reader.h"

namespace tarn::iceberg {
namespace {

using table::DataFile;
using table::FieldId;
using table::Int128;
using testing::ElementsAre;
using testing::HasSubstr;

class Manifest : public TableFixture {
 protected:
  ManifestFile Newest() {
    return ManifestReader(store, *metadata).LiveManifests(metadata->current_snapshot()).at(0);
  }

  codec::AvroHeader Header() { return codec::AvroReader(store.Get(Newest().path)).header(); }

  void AddPartition(std::vector<table::Literal> values) {
    DataFile file = Data("a");
    file.partition = std::move(values);
    Add({file});
  }

  // Puts what another writer might have written in place of `url`.
  void Replace(const std::string& url, const std::string& schema,
               const std::function<void(codec::AvroEncoder&)>& write_record) {
    codec::AvroWriter writer(schema, {{"partition-spec-id", "77"}}, random);
    write_record(writer.StartRecord());
    store.Put(url, writer.Finish());
  }
};

TEST_F(Manifest, KeepsEveryPartOfAFile) {
  table::Schema schema;
  std::vector<PartitionField> spec;
  for (const char* type : {"boolean", "int", "long", "float", "double", "decimal(9,2)", "date",
                           "time", "timestamp", "timestamptz", "string", "uuid", "fixed[2]",
                           "binary", "decimal(9,2)", "decimal(38,0)", "int"}) {
    const auto id = static_cast<int32_t>(spec.size()) + 1;
    schema.fields.push_back(Column(id, Format("c{}", id), type));
    spec.push_back(PartitionBy(id, "identity", 1000 + id));
  }
  Create(schema, spec);
  DataFile file = Data("s3://b/t/data/50% x+y/..", 7);
  file.partition = {true,       int64_t{-1}, INT64_MIN,   1.5,
                    -0.1,       Int128{-1},  int64_t{2},  int64_t{3},
                    int64_t{4}, int64_t{5},  "a/b",       "0123456789abcdef",
                    "xy",       "",          Int128{128}, -(Int128{1} << 120),
                    {}};
  file.stats = {{FieldId{1}, {1, 2, 3, 4, "l", "u"}}, {FieldId{2}, {.upper = ""}}};
  file.split_offsets = {4, 1000};
  file.sort_order_id = 0;
  Add({file});
  EXPECT_TRUE(Plan().at(0).file == file);
  EXPECT_EQ(Plan().at(0).constants.at(FieldId{11}), table::Literal("a/b"));
}

TEST_F(Manifest, HasTheHeaderAndSchemaThatJavaWrites) {
  Create({{Column(1, "ts", "timestamp")}}, {PartitionBy(1, "day", 1004)});
  AddPartition({int64_t{1}});
  codec::AvroHeader header = Header();
  EXPECT_EQ(header["schema"], metadata->schemas.at(0).json);
  EXPECT_EQ(header["schema-id"], "0");
  EXPECT_EQ(header["partition-spec"],
            R"([{"name":"p1004","transform":"day","source-id":1,"field-id":1004}])");
  EXPECT_EQ(header["partition-spec-id"], "0");
  EXPECT_EQ(header["format-version"], "2");
  EXPECT_EQ(header["content"], "data");
  for (const char* text :
       {R"({"name":"status","type":"int","field-id":0})",
        R"({"name":"file_path","type":"string","field-id":100})",
        R"({"name":"sequence_number","type":["null","long"],"default":null,"field-id":3})",
        R"(["null",{"type":"int","logicalType":"date"}],"default":null,"field-id":1004})",
        R"({"type":"array","items":"int","element-id":136})"}) {
    EXPECT_THAT(header["avro.schema"], HasSubstr(text));
  }
}

TEST_F(Manifest, LeavesUnsetValuesAndNewSequenceNumbersNull) {
  Create();
  Add({Data("a")});
  std::set<std::string> present;
  const std::function<void(codec::AvroDecoder&, const codec::AvroType&)> walk =
      [&](codec::AvroDecoder& in, const codec::AvroType& record) {
        for (const codec::AvroField& field : record.children) {
          const codec::AvroType* type = in.Resolve(*field.type);
          if (type != nullptr && type != field.type.get()) present.insert(field.name);
          if (type != nullptr) field.name == "data_file" ? walk(in, *type) : in.Skip(*type);
        }
      };
  const std::string bytes = store.Get(Newest().path);
  const codec::AvroReader reader(bytes);
  reader.ForEach([&](codec::AvroDecoder& in) { walk(in, reader.schema()); });
  EXPECT_THAT(present, ElementsAre("snapshot_id"));
}

TEST_F(Manifest, EscapesPartitionNamesAndKeepsThemApart) {
  std::vector<PartitionField> spec = {PartitionBy(1, "identity"), PartitionBy(2, "identity", 1001)};
  spec[0].name = "a.b";
  spec[1].name = "a_x2Eb";
  Create({{Column(1, "a.b", "int"), Column(2, "a_x2Eb", "int")}}, spec);
  AddPartition({int64_t{1}, int64_t{2}});
  const std::string schema = Header()["avro.schema"];
  EXPECT_THAT(schema, HasSubstr(R"({"name":"a_x2Eb","type")"));
  EXPECT_THAT(schema, HasSubstr(R"("iceberg-field-name":"a.b","field-id":1000)"));
  EXPECT_THAT(schema, HasSubstr(R"({"name":"a_x2Eb_","type")"));
}

TEST_F(Manifest, SummarisesPartitionsExactly) {
  Create(
      {{Column(1, "s", "string"), Column(2, "d", "double"), Column(3, "i", "date")}},
      {PartitionBy(1, "identity"), PartitionBy(2, "identity", 1001), PartitionBy(3, "day", 1002)});
  std::vector<DataFile> files = {Data("a"), Data("b"), Data("c")};
  files[0].partition = {"customer-0000000000042", 0.0, int64_t{7}};
  files[1].partition = {{}, -0.0, int64_t{7}};
  files[2].partition = {{}, std::nan(""), int64_t{7}};
  Add(files);
  const std::vector<FieldSummary> summaries = Newest().partitions.value();
  EXPECT_TRUE(summaries[0].contains_null);
  EXPECT_EQ(summaries[0].upper, "customer-0000000000042");
  EXPECT_FALSE(summaries[1].contains_null);
  EXPECT_EQ(summaries[1].contains_nan, true);
  EXPECT_EQ(summaries[1].lower, std::string("\0\0\0\0\0\0\0\x80", 8));
  EXPECT_EQ(summaries[1].upper, std::string(8, '\0'));
  EXPECT_EQ(summaries[2].lower, std::string("\7\0\0\0", 4));
}

TEST_F(Manifest, RefusesAPartitionThatDoesNotFit) {
  Create({{Column(1, "i", "int")}}, {PartitionBy(1, "identity")});
  EXPECT_THAT([&] { AddPartition({}); }, ThrowsError(Code::kInvalid, "0 partition values"));
  EXPECT_THAT([&] { AddPartition({"x"}); }, ThrowsError(Code::kInvalid, "not of type int"));
  EXPECT_THAT([&] { AddPartition({INT64_MAX}); }, ThrowsError(Code::kInvalid, "not of type int"));
}

TEST_F(Manifest, ReadsEntriesWithNoIdsOrSequenceNumbers) {
  Create({{Column(1, "d", "date")}}, {PartitionBy(1, "day")});
  DataFile file = Data("d");
  file.content = table::FileContent::kEqualityDeletes;
  file.partition = {int64_t{1}};
  Add({file});
  Replace(Newest().path, R"({"type":"record","name":"e","fields":[{"name":"status","type":"int"},
    {"name":"data_file","type":{"type":"record","name":"f","fields":[
      {"name":"content","type":["int","null"]}, {"name":"new","type":"string","field-id":9999},
      {"name":"file_path","type":{"type":"string"}}, {"name":"file_format","type":"string"},
      {"name":"partition","type":{"type":"record","name":"p","fields":[{"name":"x","type":"int"}]}},
      {"name":"record_count","type":"long"}, {"name":"file_size_in_bytes","type":"long"},
      {"name":"equality_ids","type":{"type":"array","items":"long"}}]}}]})",
          [](codec::AvroEncoder& out) {
            for (const int64_t number : {1, 0, 2}) out.WriteLong(number);
            for (const char* text : {"?", "theirs", "parquet"}) out.WriteBytes(text);
            for (const int64_t number : {42, 5, 50, 1, 1, 0}) out.WriteLong(number);
          });
  std::vector<ManifestEntry> entries;
  ManifestReader(store, *metadata).Read(Newest(), {}, [&](auto&& e) { entries.push_back(e); });
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].sequence_number, 2);
  EXPECT_EQ(entries[0].snapshot_id, metadata->current_snapshot_id());
  EXPECT_EQ(entries[0].file.path, "theirs");
  EXPECT_THAT(entries[0].file.partition, ElementsAre(table::Literal(int64_t{42})));
  EXPECT_THAT(entries[0].file.equality_ids, ElementsAre(FieldId{1}));
}

TEST_F(Manifest, ReadsAFixedValueWithOrWithoutJavasLength) {
  Create({{Column(1, "f", "fixed[2]")}}, {PartitionBy(1, "identity")});
  AddPartition({"xy"});
  const std::string value = "\4\4";  // Each byte looks like the length.
  for (const bool length : {false, true}) {
    Replace(Newest().path, R"({"type":"record","name":"e","fields":[{"name":"status","type":"int"},
      {"name":"data_file","type":{"type":"record","name":"f","fields":[
        {"name":"file_path","type":"string"}, {"name":"file_format","type":"string"},
        {"name":"partition","type":{"type":"record","name":"p","fields":[
          {"name":"f","type":{"type":"fixed","name":"two","size":2}}]}},
        {"name":"record_count","type":"long"}, {"name":"file_size_in_bytes","type":"long"}]}}]})",
            [&](codec::AvroEncoder& out) {
              out.WriteLong(1);
              for (const char* text : {"a", "PARQUET"}) out.WriteBytes(text);
              length ? out.WriteBytes(value) : out.WriteFixed(value);
              for (const int64_t number : {5, 50}) out.WriteLong(number);
            });
    EXPECT_THAT(Plan().at(0).file.partition, ElementsAre(table::Literal(value)));
    EXPECT_EQ(Plan().at(0).file.rows, 5);
  }
}

TEST_F(Manifest, FillsInTheCountsThatAnOldListLacks) {
  Create();
  Add({Data("a", 3), Data("b", 4)});
  const std::string path = Newest().path;
  Replace(metadata->current_snapshot()->manifest_list, R"({"type":"record","name":"m","fields":[
      {"name":"manifest_path","type":"string","field-id":500},
      {"name":"partition_spec_id","type":"int","field-id":502},
      {"name":"added_data_files_count","type":["null","int"],"field-id":504}]})",
          [&](codec::AvroEncoder& out) {
            out.WriteBytes(path);
            out.WriteLong(0);
            out.WriteOptionalLong({});
          });
  EXPECT_THAT(Planned(), ElementsAre("a", "b"));
  Add({});
  EXPECT_EQ(Newest().counts.value().added.rows, 7);
}

TEST_F(Manifest, ReadsASnapshotThatNamesItsManifests) {
  Create();
  Add({Data("a")});
  Snapshot old{.id = SnapshotId{1}, .sequence_number = 9, .manifests = {Newest().path}};
  Update({.updates = {AddSnapshot{old}, SetSnapshotRef{"main", {old.id}}}});
  EXPECT_THAT(Planned(), ElementsAre("a"));
}

TEST_F(Manifest, NoticesEveryCut) {
  Create();
  Add({Data("a"), Data("b")});
  for (const std::string& url : {Newest().path, metadata->current_snapshot()->manifest_list}) {
    const std::string whole = store.Get(url);
    for (size_t size = 0; size < whole.size(); ++size) {
      store.Put(url, whole.substr(0, size));
      ASSERT_THAT([&] { Plan(); }, ThrowsError(Code::kCorrupt, url)) << size;
    }
    store.Put(url, whole);
  }
}

TEST_F(Manifest, NoticesEveryChangedByteOfItsOwnFiles) {
  Create();
  Add({Data("a", 5), Data("b", 7)});
  for (const std::string& url : {Newest().path, metadata->current_snapshot()->manifest_list}) {
    const std::string whole = store.Get(url);
    // A change to the checksum's label only voids it.
    for (size_t at = whole.find("tarn.checksum") + 30; at < whole.size(); ++at) {
      std::string damaged = whole;
      damaged[at] ^= static_cast<char>(1 << (random.Next() % 8));
      store.Put(url, damaged);
      ASSERT_THAT([&] { Plan(); }, ThrowsError(Code::kCorrupt, url)) << at;
    }
    store.Put(url, whole);
  }
}

TEST_F(Manifest, NoticesACutBetweenBlocksWithNoChecksum) {
  Create({{Column(1, "id", "long")}}, {}, {{"commit.manifest.target-size-bytes", "1"}});
  std::vector<DataFile> files(1200, Data("a"));
  Add(files);
  const auto cut = [&](const std::string& url) {
    std::string bytes = store.Get(url);
    bytes[bytes.find("tarn.checksum")] = 'x';
    store.Put(url, bytes);
    EXPECT_EQ(Plan().size(), files.size());
    const std::string marker = bytes.substr(bytes.size() - 16);
    store.Put(url, bytes.substr(0, bytes.find(marker, bytes.find(marker) + 1) + 16));
    EXPECT_THAT([&] { Plan(); }, ThrowsError(Code::kCorrupt, url));
  };
  cut(metadata->current_snapshot()->manifest_list);
  Create();
  files.resize(5000, Data("a"));
  Add(files);
  cut(Newest().path);
}

// Avro has no checksum, so damage to another writer's file may also give other values.
TEST_F(Manifest, MeetsDamageWithAnErrorOfItsOwn) {
  Create({{Column(1, "s", "string")}}, {PartitionBy(1, "identity")});
  DataFile file = Data("a");
  file.partition = {"x"};
  file.stats[FieldId{1}] = {1, 1, 0, 0, "x", "x"};
  Add({file, file});
  int refused = 0;
  for (const std::string& url : {Newest().path, metadata->current_snapshot()->manifest_list}) {
    std::string whole = store.Get(url);
    whole[whole.find("tarn.checksum")] = 'x';
    for (int i = 0; i < 1500; ++i) {
      std::string damaged = whole;
      const size_t from_end = random.Next() % (i % 2 == 0 ? 100 : whole.size());
      damaged[whole.size() - 1 - from_end] ^= static_cast<char>(1 << (random.Next() % 8));
      store.Put(url, damaged);
      try {
        Plan({.op = table::Predicate::Op::kGe, .field = FieldId{1}, .values = {"a"}});
      } catch (const Error& error) {
        ASSERT_NE(error.code(), Code::kInternal) << error.what();
        ++refused;
      }
    }
    store.Put(url, whole);
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tarn::iceberg
