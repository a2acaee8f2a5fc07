#include "codec/avro_file.h"

#include <utility>

#include "base/error.h"
#include "codec/compression.h"

namespace tarn::codec {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr size_t kBlockBytes = size_t{64} << 10;

// A snappy block ends in the big-endian CRC-32 of its contents.
std::string UnsnappyBlock(std::string_view block) {
  if (block.size() < sizeof(uint32_t)) throw Error(Code::kCorrupt, "an Avro block is cut short");
  const size_t end = block.size() - sizeof(uint32_t);
  std::string contents = Decompress(Compression::kSnappy, block.substr(0, end), kMaxAvroBlockBytes);
  uint32_t checksum = 0;
  for (const char byte : block.substr(end)) checksum = (checksum << 8) | static_cast<uint8_t>(byte);
  if (checksum != Crc32(contents)) throw Error(Code::kCorrupt, "an Avro block fails its checksum");
  return contents;
}

}  // namespace

AvroHead::AvroHead(std::string_view start_of_file) {
  if (!start_of_file.starts_with(kMagic)) throw Error(Code::kCorrupt, "it is not an Avro file");
  AvroDecoder decoder(start_of_file.substr(kMagic.size()));
  decoder.ReadItems([&] {
    const std::string key(decoder.ReadBytes());
    header_[key] = decoder.ReadBytes();
  });
  sync_ = decoder.ReadFixed(kAvroSyncBytes);
  size_bytes_ = start_of_file.size() - decoder.remaining();
  header_.try_emplace("avro.codec", "null");
  schema_ = ParseAvroSchema(header_["avro.schema"]);
}

void AvroHead::CheckMarker(std::string_view marker) const {
  if (marker != sync_) {
    throw Error(Code::kCorrupt, "an Avro block does not end in the file's marker");
  }
}

std::string AvroHead::Decompress(std::string_view block) const {
  const std::string& name = header_.at("avro.codec");
  if (name == "null") return std::string(block);
  if (name == "snappy") return UnsnappyBlock(block);
  if (name != "deflate" && name != "zstandard") {
    throw Error(Code::kUnsupported, "the Avro codec \"{}\" is not supported", name);
  }
  return codec::Decompress(name == "deflate" ? Compression::kRawDeflate : Compression::kZstd, block,
                           kMaxAvroBlockBytes);
}

void AvroReader::ForEach(const std::function<void(AvroDecoder&)>& read) const {
  AvroDecoder file(blocks_);
  while (file.remaining() > 0) {
    auto records = static_cast<uint64_t>(file.ReadLong());
    const std::string_view stored = file.ReadBytes();
    head_.CheckMarker(file.ReadFixed(kAvroSyncBytes));
    const std::string contents = head_.Decompress(stored);
    AvroDecoder block(contents);
    if (records <= contents.size()) {
      for (; records > 0; --records) read(block);
    }
    if (records > 0 || block.remaining() > 0) {
      throw Error(Code::kCorrupt, "an Avro block does not hold the records that it counts");
    }
  }
}

AvroWriter::AvroWriter(std::string_view schema_json, AvroHeader header, Random& random) {
  while (sync_.size() < kAvroSyncBytes) sync_ += static_cast<char>(random.Next());
  header["avro.schema"] = schema_json;
  header["avro.codec"] = "deflate";
  file_.WriteFixed(kMagic);
  file_.WriteArray(header, [&](const auto& entry) {
    file_.WriteBytes(entry.first);
    file_.WriteBytes(entry.second);
  });
  file_.WriteFixed(sync_);
}

AvroEncoder& AvroWriter::StartRecord() {
  if (block_.bytes().size() >= kBlockBytes) EndBlock();
  ++block_records_;
  return block_;
}

std::string AvroWriter::Finish() {
  if (block_records_ > 0) EndBlock();
  return file_.bytes();
}

void AvroWriter::EndBlock() {
  file_.WriteCount(std::exchange(block_records_, 0));
  file_.WriteBytes(Deflate(block_.bytes()));
  file_.WriteFixed(sync_);
  block_.Clear();
}

}  // namespace tarn::codec
