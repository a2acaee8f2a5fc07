#include <arrow/util/compression.h>
#include <libdeflate.h>
#include <lzma.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arrow_status.h"
#include "files/streams.h"

namespace tarn::files {
namespace {

constexpr size_t kOutputBytes = 1 << 20;
constexpr size_t kMinOutputBytes = 16 << 10;
constexpr uint32_t kMaxWholeGzipBytes = 4 << 20;
constexpr uint64_t kMaxXzMemoryBytes = uint64_t{256} << 20;
constexpr uint32_t kXzPreset = 3;
constexpr int kGzipLevel = 3;

// One direction of one method.
class Coder {
 public:
  struct Progress {
    size_t read = 0;
    size_t written = 0;
    bool ended = false;  // The stream is whole as it stands.
  };

  virtual ~Coder() = default;
  // An empty `in` says that no more will come.
  virtual Progress Run(std::string_view in, std::span<char> out) = 0;
};

const uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}
uint8_t* Bytes(std::span<char> text) { return reinterpret_cast<uint8_t*>(text.data()); }

[[noreturn]] void ThrowDamaged(std::string_view why) {
  throw Error(
      Code::kCorrupt,
      "it cannot be decompressed ({}); check that it is whole, and is compressed as its name says",
      why);
}

std::unique_ptr<arrow::util::Codec> MakeCodec(Compression compression) {
  using Arrow = arrow::Compression;
  using arrow::util::Codec;
  switch (compression) {
    case Compression::kGzip:
      return Unwrap(Codec::Create(Arrow::GZIP, kGzipLevel));
    case Compression::kZstd:
      return Unwrap(Codec::Create(Arrow::ZSTD));
    case Compression::kBzip2:
      return Unwrap(Codec::Create(Arrow::BZ2));
    case Compression::kLz4:
      return Unwrap(Codec::Create(Arrow::LZ4_FRAME));
    default:
      return Unwrap(Codec::Create(Arrow::BROTLI));
  }
}

class ArrowDecoder final : public Coder {
 public:
  explicit ArrowDecoder(Compression compression) : compression_(compression) {}

  Progress Run(std::string_view in, std::span<char> out) override {
    // Making one costs a third as much as gunzipping a small file, which does not need it.
    if (!decoder_) decoder_ = Unwrap(MakeCodec(compression_)->MakeDecompressor());
    if (decoder_->IsFinished()) {
      if (in.empty()) return {.ended = true};
      Check(decoder_->Reset());
    }
    const auto result =
        decoder_->Decompress(std::ssize(in), Bytes(in), std::ssize(out), Bytes(out));
    if (!result.ok()) ThrowDamaged(result.status().message());
    return {static_cast<size_t>(result->bytes_read), static_cast<size_t>(result->bytes_written),
            decoder_->IsFinished()};
  }

 private:
  Compression compression_;
  std::shared_ptr<arrow::util::Decompressor> decoder_;
};

class ArrowEncoder final : public Coder {
 public:
  explicit ArrowEncoder(Compression compression)
      : encoder_(Unwrap(MakeCodec(compression)->MakeCompressor())) {}

  Progress Run(std::string_view in, std::span<char> out) override {
    if (in.empty()) {
      const auto end = Unwrap(encoder_->End(std::ssize(out), Bytes(out)));
      return {0, static_cast<size_t>(end.bytes_written), !end.should_retry};
    }
    in = in.substr(0, out.size() / 2);  // LZ4 takes nothing unless the worst case fits.
    const auto result =
        Unwrap(encoder_->Compress(std::ssize(in), Bytes(in), std::ssize(out), Bytes(out)));
    return {static_cast<size_t>(result.bytes_read), static_cast<size_t>(result.bytes_written)};
  }

 private:
  std::shared_ptr<arrow::util::Compressor> encoder_;
};

class Xz final : public Coder {
 public:
  explicit Xz(bool encode) {
    const lzma_ret status = encode
                                ? lzma_easy_encoder(&stream_, kXzPreset, LZMA_CHECK_CRC64)
                                : lzma_auto_decoder(&stream_, kMaxXzMemoryBytes, LZMA_CONCATENATED);
    TARN_CHECK(status == LZMA_OK);
  }
  Xz(const Xz&) = delete;
  Xz& operator=(const Xz&) = delete;
  ~Xz() override { lzma_end(&stream_); }

  Progress Run(std::string_view in, std::span<char> out) override {
    stream_.next_in = Bytes(in);
    stream_.avail_in = in.size();
    stream_.next_out = Bytes(out);
    stream_.avail_out = out.size();
    const lzma_ret status = lzma_code(&stream_, in.empty() ? LZMA_FINISH : LZMA_RUN);
    if (status == LZMA_MEMLIMIT_ERROR) ThrowDamaged("its dictionary is over 256 MB");
    if (status != LZMA_OK && status != LZMA_STREAM_END) ThrowDamaged("bad xz data");
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out,
            status == LZMA_STREAM_END};
  }

 private:
  lzma_stream stream_{};
};

// Three times as fast as a stream, for a small file. Empty unless `bytes` is one whole member.
std::string GunzipWhole(std::string_view bytes) {
  uint32_t size = 0;
  if (bytes.size() < sizeof size) return "";
  std::memcpy(&size, &bytes[bytes.size() - sizeof size], sizeof size);
  if (size > kMaxWholeGzipBytes) return "";
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  TARN_CHECK(state != nullptr);
  std::string out(size, '\0');
  size_t read = 0;
  const libdeflate_result result = libdeflate_gzip_decompress_ex(
      state.get(), bytes.data(), bytes.size(), out.data(), out.size(), &read, nullptr);
  if (result != LIBDEFLATE_SUCCESS || read != bytes.size()) out.clear();
  return out;
}

class Inflow {
 public:
  Inflow(Stream stream, std::unique_ptr<Coder> coder, bool gzip)
      : stream_(std::move(stream)), coder_(std::move(coder)), try_whole_(gzip) {}

  std::string Next() {
    std::string out;
    while (out.empty() && !done_) {
      if (left_.empty()) left_ = chunk_ = stream_();
      if (std::exchange(try_whole_, false) && !(out = GunzipWhole(left_)).empty()) {
        left_ = chunk_ = stream_();
        done_ = left_.empty();
        break;
      }
      out.resize(std::clamp(chunk_.size() * 8, kMinOutputBytes, kOutputBytes));
      const Coder::Progress progress = coder_->Run(left_, out);
      done_ = left_.empty() && progress.ended;
      if (!done_ && progress.read + progress.written == 0) ThrowDamaged("it is cut short");
      left_.remove_prefix(progress.read);
      out.resize(progress.written);
    }
    return out;
  }

 private:
  Stream stream_;
  std::unique_ptr<Coder> coder_;
  std::string chunk_;
  std::string_view left_;
  bool try_whole_;
  bool done_ = false;
};

class Outflow final : public storage::Upload {
 public:
  Outflow(std::unique_ptr<Upload> upload, std::unique_ptr<Coder> coder)
      : upload_(std::move(upload)), coder_(std::move(coder)), buffer_(kOutputBytes, '\0') {}

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) bytes.remove_prefix(Pass(bytes).read);
  }

  void Finish() override {
    while (!Pass("").ended) {
    }
    upload_->Finish();
  }

 private:
  Coder::Progress Pass(std::string_view bytes) {
    const Coder::Progress progress = coder_->Run(bytes, buffer_);
    upload_->Write({buffer_.data(), progress.written});
    return progress;
  }

  std::unique_ptr<Upload> upload_;
  std::unique_ptr<Coder> coder_;
  std::string buffer_;
};

template <typename ArrowCoder>
std::unique_ptr<Coder> MakeCoder(Compression compression) {
  if (compression != Compression::kXz) return std::make_unique<ArrowCoder>(compression);
  return std::make_unique<Xz>(std::is_same_v<ArrowCoder, ArrowEncoder>);
}

}  // namespace

Stream Decompress(Stream stream, Compression compression) {
  if (compression <= Compression::kNone) return stream;
  return
      [flow = std::make_shared<Inflow>(std::move(stream), MakeCoder<ArrowDecoder>(compression),
                                       compression == Compression::kGzip)] { return flow->Next(); };
}

std::unique_ptr<storage::Upload> Compress(std::unique_ptr<storage::Upload> upload,
                                          Compression compression) {
  if (compression <= Compression::kNone) return upload;
  return std::make_unique<Outflow>(std::move(upload), MakeCoder<ArrowEncoder>(compression));
}

}  // namespace tarn::files
