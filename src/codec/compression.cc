#include "codec/compression.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "base/error.h"

namespace tarn::codec {
namespace {

constexpr size_t kMaxZlibBytes = std::numeric_limits<int32_t>::max();
constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;

[[noreturn]] void ThrowDamaged() {
  throw Error(Code::kCorrupt, "compressed data is damaged or cut short");
}

[[noreturn]] void ThrowTooLarge(size_t max_bytes) {
  throw Error(Code::kCorrupt, "compressed data expands past the limit of {} bytes", max_bytes);
}

// Makes room after the first `used` bytes. The one byte past the limit shows that it was passed.
void MakeRoom(std::string& output, size_t used, size_t input_bytes, size_t max_bytes) {
  if (used > max_bytes) ThrowTooLarge(max_bytes);
  if (used < output.size()) return;
  output.resize(std::min(max_bytes + 1, std::max(2 * used, (4 * input_bytes) + 1024)));
}

// Planning spends most of its time here, and libdeflate is twice as fast as zlib. It cannot resume,
// so the first guess at the size fits a usual Avro block.
std::string Inflate(std::string_view bytes, size_t max_bytes) {
  constexpr size_t kFirstGuessBytes = size_t{72} << 10;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  TARN_CHECK(state != nullptr);
  for (size_t room = std::max(kFirstGuessBytes, 3 * bytes.size());; room *= 2) {
    std::string output(std::min(room, max_bytes), '\0');
    size_t size = 0;
    const libdeflate_result result = libdeflate_deflate_decompress(
        state.get(), bytes.data(), bytes.size(), output.data(), output.size(), &size);
    if (result == LIBDEFLATE_SUCCESS) {
      output.resize(size);
      return output;
    }
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE) ThrowDamaged();
    // It reads zeros past the end of a stream that was cut, and those too may fill the room.
    if (room >= max_bytes) {
      throw Error(Code::kCorrupt,
                  "compressed data is damaged, or expands past the limit of {} bytes", max_bytes);
    }
  }
}

std::string Gunzip(std::string_view bytes, size_t max_bytes) {
  if (bytes.size() > kMaxZlibBytes) ThrowTooLarge(max_bytes);
  z_stream stream{};
  TARN_CHECK(inflateInit2(&stream, kGzipWindow) == Z_OK);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string output;
  size_t used = 0;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    MakeRoom(output, used, bytes.size(), max_bytes);
    const size_t room = std::min(output.size() - used, kMaxZlibBytes);
    stream.next_out = reinterpret_cast<Bytef*>(output.data() + used);
    stream.avail_out = static_cast<uInt>(room);
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) ThrowDamaged();
    used += room - stream.avail_out;
    const std::string_view rest = bytes.substr(bytes.size() - stream.avail_in);
    if (status == Z_STREAM_END && rest.starts_with("\x1F\x8B")) status = inflateReset(&stream);
  }
  if (used > max_bytes) ThrowTooLarge(max_bytes);
  output.resize(used);
  return output;
}

std::string Unsnappy(std::string_view bytes, size_t max_bytes) {
  size_t size = 0;
  if (!snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size)) ThrowDamaged();
  if (size > max_bytes) ThrowTooLarge(max_bytes);
  std::string output;
  if (!snappy::Uncompress(bytes.data(), bytes.size(), &output)) ThrowDamaged();
  return output;
}

std::string Unzstd(std::string_view bytes, size_t max_bytes) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  TARN_CHECK(context != nullptr);
  ZSTD_inBuffer in{.src = bytes.data(), .size = bytes.size(), .pos = 0};
  std::string output;
  size_t used = 0;
  for (bool in_frame = true; in_frame || in.pos < in.size;) {
    MakeRoom(output, used, bytes.size(), max_bytes);
    ZSTD_outBuffer out{.dst = output.data(), .size = output.size(), .pos = used};
    const size_t result = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(result) != 0) ThrowDamaged();
    in_frame = result != 0;
    if (in_frame && in.pos == in.size && out.pos < out.size) ThrowDamaged();
    used = out.pos;
  }
  if (used > max_bytes) ThrowTooLarge(max_bytes);
  output.resize(used);
  return output;
}

}  // namespace

std::string Decompress(Compression compression, std::string_view bytes, size_t max_bytes) {
  if (compression == Compression::kSnappy) return Unsnappy(bytes, max_bytes);
  if (compression == Compression::kZstd) return Unzstd(bytes, max_bytes);
  return compression == Compression::kGzip ? Gunzip(bytes, max_bytes) : Inflate(bytes, max_bytes);
}

std::string Deflate(std::string_view bytes) {
  constexpr int kMemoryLevel = 8;  // zlib's default.
  TARN_CHECK(bytes.size() <= kMaxZlibBytes);
  z_stream stream{};
  TARN_CHECK(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kRawWindow, kMemoryLevel,
                          Z_DEFAULT_STRATEGY) == Z_OK);
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::string output(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  TARN_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  output.resize(stream.total_out);
  return output;
}

std::string Gzip(std::string_view text) {
  constexpr std::string_view kHeader("\x1F\x8B\x08\0\0\0\0\0\0\xFF", 10);
  std::string bytes = std::string(kHeader) + Deflate(text);
  for (const uint32_t word : {Crc32(text), static_cast<uint32_t>(text.size())}) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

uint32_t Crc32(std::string_view bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace tarn::codec
