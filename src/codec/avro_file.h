#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/random.h"
#include "codec/avro_decoder.h"
#include "codec/avro_encoder.h"
#include "codec/avro_schema.h"

// Avro's object container file.
namespace tarn::codec {

using AvroHeader = std::map<std::string, std::string, std::less<>>;

// Once decompressed. Some writers put a whole file in one block.
inline constexpr size_t kMaxAvroBlockBytes = size_t{512} << 20;

inline constexpr size_t kAvroSyncBytes = 16;

// What precedes a file's blocks, and says how to read them. It reads the codecs null, deflate,
// snappy and zstandard; another is Code::kUnsupported. Damage is Code::kCorrupt.
class AvroHead {
 public:
  explicit AvroHead(std::string_view start_of_file);

  const AvroHeader& header() const { return header_; }
  const AvroType& schema() const { return *schema_; }
  size_t size_bytes() const { return size_bytes_; }
  // Of the bytes that end a block.
  void CheckMarker(std::string_view marker) const;
  std::string Decompress(std::string_view block) const;

 private:
  AvroHeader header_;
  std::shared_ptr<const AvroType> schema_;
  std::string sync_;
  size_t size_bytes_ = 0;
};

// Reads a whole file. `bytes` must outlive it.
class AvroReader {
 public:
  explicit AvroReader(std::string_view bytes)
      : head_(bytes), blocks_(bytes.substr(head_.size_bytes())) {}

  const AvroHeader& header() const { return head_.header(); }
  const AvroType& schema() const { return head_.schema(); }
  // `read` must consume exactly one record. It gets them in order, on one thread at a time.
  void ForEach(const std::function<void(AvroDecoder&)>& read, size_t threads = 1) const;

 private:
  AvroHead head_;
  std::string_view blocks_;
};

// Builds a file in memory, with the deflate codec. `schema_json` is stored byte for byte.
class AvroWriter {
 public:
  AvroWriter(std::string_view schema_json, AvroHeader header, Random& random);

  // Where to write the next record.
  AvroEncoder& StartRecord();
  size_t size_bytes() const { return file_.bytes().size(); }  // Leaves out the open block.
  std::string Take();  // The bytes that size_bytes() counts, which Finish() then leaves out.
  std::string Finish();

 private:
  void EndBlock();

  std::string sync_;
  AvroEncoder file_;
  AvroEncoder block_;
  size_t block_records_ = 0;
};

}  // namespace tarn::codec
