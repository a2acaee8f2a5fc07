#include <gmock/gmock.h>
#include <snappy.h>
#include <zstd.h>

#include <numeric>

#include "codec/avro_file.h"
#include "codec/compression.h"
#include "support/errors.h"

namespace tarn::codec {
namespace {

using test::ThrowsError;
using testing::ElementsAre;

constexpr std::string_view kSync = "0123456789abcdef";

std::string Container(std::string_view schema, std::string_view codec, int64_t records,
                      std::string_view block) {
  AvroEncoder out;
  out.WriteFixed("Obj\x01");
  out.WriteLong(2);
  for (const std::string_view text : {{"avro.schema"}, schema, {"avro.codec"}, codec}) {
    out.WriteBytes(text);
  }
  out.WriteLong(0);
  out.WriteFixed(kSync);
  out.WriteLong(records);
  out.WriteBytes(block);
  out.WriteFixed(kSync);
  return out.bytes();
}

std::string Zstd(std::string_view bytes) {
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  out.resize(ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), 1));
  return out;
}

std::string Snappy(std::string_view bytes) {
  std::string out;
  snappy::Compress(bytes.data(), bytes.size(), &out);
  return out;
}

std::vector<int64_t> ReadLongs(const std::string& file, size_t threads = 1) {
  std::vector<int64_t> values;
  AvroReader(file).ForEach([&](AvroDecoder& in) { values.push_back(in.ReadLong()); }, threads);
  return values;
}

void SkipAll(const std::string& file) {
  const AvroReader reader(file);
  reader.ForEach([&](AvroDecoder& in) { in.Skip(reader.schema()); });
}

TEST(Avro, EncodesTheSpecsExamples) {
  AvroEncoder out;
  for (const int64_t value : {-1, 1, -2, 2, -64, 64}) out.WriteLong(value);
  out.WriteBytes("foo");
  EXPECT_EQ(out.bytes(), "\x01\x02\x03\x04\x7f\x80\x01\006foo");
}

TEST(Avro, DoesNotWrapANumberInto32Bits) {
  const AvroType type{.kind = AvroType::Kind::kLong};
  AvroEncoder out;
  for (const int64_t value : {int64_t{INT32_MIN}, (int64_t{1} << 32) + 1}) out.WriteLong(value);
  AvroDecoder in(out.bytes());
  EXPECT_EQ(in.ReadInt32(type), INT32_MIN);
  EXPECT_THROW(in.ReadInt32(type), Error);
}

TEST(Avro, KeepsRecordsAndSchemaTextAcrossBlocks) {
  std::vector<int64_t> values(100'000);
  std::iota(values.begin(), values.end(), -50'000);
  values.insert(values.end(), {INT64_MIN, INT64_MAX});
  Random random(1);
  const std::string schema = R"({ "type" : "long", "field-id": 7 })";
  AvroWriter writer(schema, {{"k", "v"}}, random);
  for (const int64_t value : values) writer.StartRecord().WriteLong(value);
  const std::string file = writer.Finish();
  EXPECT_EQ(ReadLongs(file), values);
  EXPECT_EQ(ReadLongs(file, 4), values);
  EXPECT_EQ(AvroReader(file).header().at("avro.schema"), schema);
  EXPECT_EQ(AvroReader(file).header().at("k"), "v");
}

TEST(Avro, ReadsEachCodec) {
  const std::string plain = "\x02\x04";
  const std::string checksum = "\x74\x82\xB4\x64";  // From Python's zlib.crc32.
  const auto read = [](std::string_view codec, const std::string& block) {
    return ReadLongs(Container(R"("long")", codec, 2, block));
  };
  EXPECT_THAT(read("null", plain), ElementsAre(1, 2));
  EXPECT_THAT(read("deflate", Deflate(plain)), ElementsAre(1, 2));
  EXPECT_THAT(read("zstandard", Zstd(plain)), ElementsAre(1, 2));
  EXPECT_THAT(read("snappy", Snappy(plain) + checksum), ElementsAre(1, 2));
  EXPECT_THAT([&] { read("snappy", Snappy(plain) + "abcd"); },
              ThrowsError(Code::kCorrupt, "checksum"));
  EXPECT_THAT([&] { read("bzip2", plain); }, ThrowsError(Code::kUnsupported, "bzip2"));
}

TEST(Compression, StopsAtTheLimitAndAtACut) {
  const std::string plain(100'000, 'x');
  for (const auto& [kind, bytes] : {std::pair{Compression::kRawDeflate, Deflate(plain)},
                                    {Compression::kZstd, Zstd(plain)},
                                    {Compression::kSnappy, Snappy(plain)}}) {
    EXPECT_EQ(Decompress(kind, bytes, plain.size()), plain);
    EXPECT_THAT([&] { Decompress(kind, bytes, plain.size() - 1); },
                ThrowsError(Code::kCorrupt, "limit"));
    EXPECT_THAT([&] { Decompress(kind, bytes.substr(0, bytes.size() - 2), plain.size()); },
                ThrowsError(Code::kCorrupt, "damaged"));
  }
}

TEST(Avro, SkipsEveryTypeAndFollowsNames) {
  const std::string schema = R"({"type":"record","name":"r","namespace":"n","fields":[
    {"name":"a","type":{"type":"fixed","name":"f","size":2}}, {"name":"b","type":"n.f"},
    {"name":"c","type":["null","f"]}, {"name":"d","type":{"type":"map","values":"boolean"}},
    {"name":"e","type":{"type":"array","items":{"type":{"type":"float"}}}},
    {"name":"g","type":{"type":"enum","name":"e","symbols":["x"]}}, {"name":"h","type":"double"}]})";
  AvroEncoder out;
  out.WriteFixed("aabb\002cc\002\002k\001");
  out.WriteLong(0);
  out.WriteLong(-1);  // A block of one item, with its size.
  out.WriteLong(4);
  out.WriteFloat(1);
  out.WriteLong(0);
  out.WriteLong(0);
  out.WriteDouble(1);
  EXPECT_NO_THROW(SkipAll(Container(schema, "null", 1, out.bytes())));
  EXPECT_THAT([&] { SkipAll(Container(schema, "null", 1, out.bytes() + "x")); },
              ThrowsError(Code::kCorrupt, "records that it counts"));
}

TEST(Avro, RefusesCountsThatNoBytesBack) {
  AvroEncoder huge;
  huge.WriteLong(INT64_MAX);
  for (const std::string& file :
       {Container(R"("null")", "null", INT64_MAX, ""), Container(R"("long")", "null", -1, "a"),
        Container(R"({"type":"array","items":"null"})", "null", 1, huge.bytes()),
        Container(R"("bytes")", "null", 1, huge.bytes()),
        Container(R"("long")", "null", 1, std::string(11, '\xFF')),
        Container(R"(["null","long"])", "null", 1, "\x04")}) {
    EXPECT_THAT([&] { SkipAll(file); }, ThrowsError(Code::kCorrupt));
  }
}

TEST(Avro, RefusesSchemasPastTheLimits) {
  std::string doubling = R"({"type":"record","name":"r0","fields":[]})";
  for (int i = 1; i < 60; ++i) {
    doubling = Format(R"({{"type":"record","name":"r{}","fields":[{{"name":"a","type":{}}},)"
                      R"({{"name":"b","type":"r{}"}}]}})",
                      i, doubling, i - 1);
  }
  for (const std::string& schema :
       {doubling, std::string(100'000, '[') + std::string(100'000, ']'), std::string("{"),
        std::string(R"({"type":"record","name":"r","fields":[{"name":"a","type":"r"}]})")}) {
    EXPECT_THAT([&] { ParseAvroSchema(schema); }, ThrowsError(Code::kCorrupt, "Avro"));
  }
}

TEST(Avro, MakesNamesLegal) {
  EXPECT_EQ(ToAvroName("plain_1"), "plain_1");
  EXPECT_EQ(ToAvroName("1st"), "_1st");
  EXPECT_EQ(ToAvroName("a.b"), "a_x2Eb");
  EXPECT_EQ(ToAvroName("é x"), "_xE9_x20x");
  EXPECT_EQ(ToAvroName("😎"), "_x1F60E");
}

}  // namespace
}  // namespace tarn::codec
