#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codec/compression.h"

namespace tarn::codec {

class ThriftStruct;

// A Parquet file as it would be with its zstd and gzip columns not compressed, made on demand, so
// that a cache can keep what decompression gave. Safe from any thread.
//
// It begins with the original's bytes. Each expanded column chunk then has a slot of kSlotBytes, so
// one whose size the footer understates cannot run into the next. Zeros fill the gaps. A new footer
// has the last slot.
class ExpandedParquet {
 public:
  static constexpr int64_t kSlotBytes = int64_t{1} << 32;

  using Fetch = std::function<void(int64_t offset, std::span<char> into)>;
  // Reads from the chunk that the original has at `start`, as `make` would. It is `size` bytes
  // long, or rarely more.
  using Keep = std::function<void(int64_t start, int64_t size, int64_t offset, std::span<char> into,
                                  const Fetch& make)>;

  // Null if there is nothing to gain, or the footer is encrypted or damaged.
  static std::unique_ptr<ExpandedParquet> Open(int64_t size, Fetch original, Keep keep);

  int64_t size() const { return SlotAt(chunks_.size()) + std::ssize(footer_); }
  void Read(int64_t offset, std::span<char> into) const;  // Code::kCorrupt for a damaged page.

 private:
  struct Chunk {
    Compression compression;
    int64_t start = 0;
    int64_t stored_bytes = 0;
    int64_t expanded_bytes = 0;
  };

  int64_t SlotAt(size_t number) const;
  void Relocate(ThriftStruct& column);
  std::string Expand(const Chunk& chunk) const;

  int64_t original_size_ = 0;
  Fetch original_;
  Keep keep_;
  std::vector<Chunk> chunks_;
  std::string footer_;
};

}  // namespace tarn::codec
