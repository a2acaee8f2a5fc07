#include "codec/avro_file.h"

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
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

// Deflate expands about a thousand times at most, so these give no more than one block may.
constexpr size_t kBatchBytes = kMaxAvroBlockBytes >> 10;

struct Block {
  uint64_t records = 0;
  std::string_view stored;
  std::optional<std::string> contents;  // Between its decompression and its reading.
};

// One block, and as many more as fit in `max_bytes` together with it.
std::vector<Block> TakeBlocks(AvroDecoder& file, const AvroHead& head, size_t max_bytes) {
  std::vector<Block> blocks;
  const size_t start = file.remaining();
  do {
    AvroDecoder next = file;
    Block block{.records = static_cast<uint64_t>(next.ReadLong()), .stored = next.ReadBytes()};
    head.CheckMarker(next.ReadFixed(kAvroSyncBytes));
    if (!blocks.empty() && start - next.remaining() > max_bytes) break;
    blocks.push_back(std::move(block));
    file = next;
  } while (file.remaining() > 0);
  return blocks;
}

void ReadRecords(std::string_view contents, uint64_t records,
                 const std::function<void(AvroDecoder&)>& read) {
  AvroDecoder in(contents);
  if (records <= contents.size()) {
    for (; records > 0; --records) read(in);
  }
  if (records > 0 || in.remaining() > 0) {
    throw Error(Code::kCorrupt, "an Avro block does not hold the records that it counts");
  }
}

// A thread that has decompressed a block reads all that are ready, unless another is doing so. None
// waits, and a block's memory serves a later one.
void ReadBlocks(std::vector<Block> blocks, const AvroHead& head,
                const std::function<void(AvroDecoder&)>& read, size_t threads) {
  std::mutex mutex;
  auto next = blocks.begin();
  bool reading = false;
  ParallelFor(blocks.size(), threads, [&](size_t i) {
    std::string contents = head.Decompress(blocks[i].stored);
    std::unique_lock lock(mutex);
    blocks[i].contents = std::move(contents);
    if (std::exchange(reading, true)) return;
    while (next != blocks.end()) {
      const std::optional<std::string> ready = std::exchange(next->contents, std::nullopt);
      if (!ready) break;
      const uint64_t records = next++->records;
      lock.unlock();
      ReadRecords(*ready, records, read);
      lock.lock();
    }
    reading = false;
  });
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

void AvroReader::ForEach(const std::function<void(AvroDecoder&)>& read, size_t threads) const {
  const bool batched = threads > 1 && header().at("avro.codec") == "deflate";
  AvroDecoder file(blocks_);
  while (file.remaining() > 0) {
    ReadBlocks(TakeBlocks(file, head_, batched ? kBatchBytes : 0), head_, read, threads);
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

std::string AvroWriter::Take() { return std::exchange(file_, {}).bytes(); }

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
